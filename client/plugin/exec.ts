import { finished } from "node:stream/promises";
import { shellQuote } from "../../base/text.ts";
import type { Flags } from "./flags.ts";
import { remark } from "./output.ts";
import { hostFor } from "./session.ts";
import { brokenPipe, earlyExit } from "./signals.ts";

const notFound = 127;

/** Resolves to the command's exit code. */
export async function exec(name: string, words: string[], flags: Flags & { tty?: boolean }): Promise<number> {
  if (flags.tty) return (await import("./shell.ts")).shell(name, words, flags);
  await using host = await hostFor(name, flags);
  const command = await host.spawn(words);

  // In a pod, closing the connection would leave the command running.
  const { leave, codeOf } = earlyExit(() => {
    command.stdout.unpipe().resume();
    return command.kill();
  });
  process.stdout.once("error", () => leave(brokenPipe));
  process.stderr.once("error", () => {
    command.stderr.unpipe().resume();
    leave(brokenPipe);
  });

  process.stdin.pipe(command.stdin);
  command.stdout.pipe(process.stdout, { end: false });
  command.stderr.pipe(process.stderr, { end: false });
  const ended = Promise.all([command.exited, finished(command.stdout), finished(command.stderr)]);
  try {
    const code = await codeOf(ended.then(([own]) => own));
    if (code === notFound && process.stderr.isTTY && words[0]?.includes(" "))
      remark(`No shell reads the command. For one: kubectl env exec ${name} -- sh -c ${shellQuote(words.join(" "))}`);
    return code;
  } finally {
    process.stdin.destroy();
  }
}
