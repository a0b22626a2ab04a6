#!/usr/bin/env node
import { messageOf } from "../../base/errors.ts";
import { remark } from "./output.ts";
import { newProgram } from "./program.ts";
import { brokenPipe } from "./signals.ts";
import { refuseUnmarkedCommand, withBareDryRunSpeltOut } from "./words.ts";

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // A reader that has seen enough, such as head, is no error.
  const isUnwanted = error.code === "EPIPE";
  if (!isUnwanted && !process.exitCode) remark(`error: cannot write the output: ${error.message}`);
  process.exitCode ||= isUnwanted ? brokenPipe : 1;
});
// Ctrl-C ends the rest of a pipeline too, and what was made must still be removed.
process.stderr.on("error", () => {});
try {
  const program = newProgram();
  const words = process.argv.slice(2);
  if (words[0] === "__complete") {
    await (await import("./complete.ts")).complete(program, words.slice(1));
  } else {
    refuseUnmarkedCommand(program, words);
    await program.parseAsync(withBareDryRunSpeltOut(words), { from: "user" });
  }
} catch (error) {
  remark(`error: ${messageOf(error)}`);
  process.exitCode ??= 1;
}
