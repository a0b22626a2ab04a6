import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { generateKey } from "../../test/git-server/ssh-server.ts";
import { credentialFiles, formatGitConfig, secretValues } from "./git-credentials.ts";

const directory = mkdtempSync(join(tmpdir(), "git-credentials-test-"));
afterAll(() => rmSync(directory, { recursive: true }));

const { privateKey: identity, publicKey } = generateKey(join(directory, "plain"));
const known_hosts = `example.com ${publicKey}`;
const https = "https://example.com/app.git";
const ssh = "git@example.com:app.git";

test.for([
  [https, { token: "x" }, /it has token\); add username and password/],
  [https, { password: "\n" }, /no key that/],
  [https, { bearerToken: "a\nb" }, /line break/],
  [https, { "ca.crt": "binary" }, /PEM/],
  [ssh, { password: "x" }, /add identity and known_hosts/],
  [ssh, { identity }, /no known_hosts/],
  [ssh, { identity: publicKey, known_hosts }, /not a private key/],
  [ssh, { identity: generateKey(join(directory, "locked"), "a passphrase").privateKey, known_hosts }, /passphrase/],
] as const)("an unusable Secret for %s is explained (%$)", ([url, secret, message]) => {
  expect(() => credentialFiles(url, secret, "/run/git")).toThrow(message);
});

test("a bearer token is configured for the repository's origin alone", () => {
  const input = credentialFiles(https, { bearerToken: "t0ken\n" }, "/run/git")["gitconfig"];
  const headerFor = (url: string): string =>
    execFileSync("sh", ["-c", 'git config --file=- --get-urlmatch http.extraHeader "$0" || true', url], {
      input,
    }).toString();
  expect(headerFor("https://example.com/lib.git")).toBe("Authorization: Bearer t0ken\n");
  expect(["http://example.com/app.git", "https://example.com:8443/a", "https://example.org/a"].map(headerFor)).toEqual([
    "",
    "",
    "",
  ]);
});

test("the values to redact cover each form that a credential takes", () => {
  const values = secretValues({ username: "me", password: "p@ss\n", bearerToken: "t0ken", identity, known_hosts });
  expect(values).toEqual(expect.arrayContaining(["p@ss", "p%40ss", btoa("me:p@ss"), "t0ken", identity.split("\n")[3]]));
  expect(values).not.toContain("me");
  expect(secretValues({ password: " " })).toEqual([]);
});

test("git reads back any name and value that is written", async () => {
  const text = fc.string({ unit: fc.constantFrom(...'a \t"\\#;=[]é'.split("")) });
  const roundTrip = (name: string, value: string): void => {
    const input = formatGitConfig([["branch", name, "merge", `${value}\n${value}`]]);
    const listed = execFileSync("git", ["config", "--file=-", "--null", "--list"], { input }).toString();
    expect(listed).toBe(`branch.${name}.merge\n${value}\n${value}\0`);
  };
  await fc.assert(fc.property(text, text, roundTrip), { seed: 1, numRuns: 40 });
});
