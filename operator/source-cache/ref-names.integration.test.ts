import { spawnSync } from "node:child_process";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { isRefName } from "./ref-names.ts";

test("a name is allowed exactly when git allows it", async () => {
  const piece = fc.constantFrom(
    "a",
    "a",
    "b/",
    "é",
    "😀",
    "#",
    "-",
    "/",
    ".",
    ".lock",
    "@",
    "{",
    ..." ~^:?*[\\\n\x7f".split(""),
  );
  const agrees = (name: string): void => {
    const gitAllows =
      !name.startsWith("-") && spawnSync("git", ["check-ref-format", "--allow-onelevel", name]).status === 0;
    expect(isRefName(name)).toBe(gitAllows);
  };
  await fc.assert(fc.property(fc.string({ unit: piece, maxLength: 4 }), agrees), { seed: 1, numRuns: 100 });
});
