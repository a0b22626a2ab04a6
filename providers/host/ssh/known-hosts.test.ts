import { describe, expect, test } from "vitest";
import { hostKeysFor } from "./known-hosts.ts";
import { parsePublicKey } from "./public-key.ts";

function blob(...fields) {
  const parts = fields.map((field) => Buffer.from(field)).flatMap((field) => [Buffer.of(0, 0, 0, field.length), field]);
  return Buffer.concat(parts).toString("base64");
}

const [a, b] = [1, 2].map((byte) => `ssh-ed25519 ${blob("ssh-ed25519", Buffer.alloc(32, byte))}`);

describe("known_hosts", () => {
  test.for([
    ["a list of names, in any case", `other,DEV.example ${a}`, 22, [a]],
    ["another host", `dev.example.org ${a}\ndevXexample ${b}`, 22, []],
    ["comments, blanks, tabs and CRLF", `# dev.example ${b}\r\n\r\n  dev.example\t${a} a comment\r\n`, 22, [a]],
    ["several keys, each once", `dev.example ${a}\ndev.example ${b}\n* ${a}`, 22, [a, b]],
    ["a port", `[dev.example]:2222 ${a}\ndev.example ${b}`, 2222, [a]],
    ["another port", `[dev.example]:2222 ${a}`, 22, []],
    ["the bare name when the port has no entry", `[dev.example]:23 ${a}\ndev.example ${b}`, 2222, [b]],
    ["wildcards", `d?v.* ${a}\n*.example? ${b}`, 22, [a]],
    ["many wildcards", `${"*".repeat(200)}x ${a}`, 22, []],
    ["a negation", `*.example,!dev.* ${a}\n!other ${b}`, 22, []],
    ["a revoked key, wherever the line is", `dev.example ${a}\ndev.example ${b}\n@revoked * ${a}`, 22, [b]],
    ["a key revoked for the port", `@revoked [dev.example]:2222 ${a}\ndev.example ${a}`, 2222, []],
    ["a key revoked for the bare name", `@revoked dev.example ${a}\n[dev.example]:2222 ${a}`, 2222, []],
    ["a certificate authority", `@cert-authority * ${a}`, 22, []],
    ["broken lines", `dev.example\ndev.example ssh-dss AAAA\n|1|x ${b}\ndev.example ${a}`, 22, [a]],
  ])("reads %s", ([, knownHosts, port, keys]) => {
    expect(hostKeysFor(knownHosts, "Dev.Example", port)).toEqual(keys);
  });
});

describe("a public key", () => {
  test("loses its comment and the space around it", () => {
    expect(parsePublicKey(` ${a.replace(" ", "\t ")} me@laptop "x"\r\n`)).toBe(a);
  });

  test("may be a security key's", () => {
    const type = "sk-ssh-ed25519@openssh.com";
    const key = `${type} ${blob(type, Buffer.alloc(32), "ssh:")}`;
    expect(parsePublicKey(key)).toBe(key);
  });

  test.for([
    ["", "starts with its type"],
    [`command="id" ${a}`, "no options"],
    [`${a}\n${b}`, "one line"],
    [`${a} x\r${b}`, "one line"],
    [a.slice(0, -4), "not a key of that type"],
    [`${a}"`, "not a key of that type"],
    [a.replace("ssh-ed25519", "ssh-rsa"), "not a key of that type"],
    [`ssh-ed25519 ${blob("ssh-ed25519", "short")}`, "not a key of that type"],
    ["-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA", "this is a private key"],
  ])("is not %j", ([line, message]) => {
    expect(() => parsePublicKey(line)).toThrow(message);
  });
});
