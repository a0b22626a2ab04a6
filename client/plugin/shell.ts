import { finished } from "node:stream/promises";
import type { TerminalSize } from "../../providers/host/transport.ts";
import type { Flags } from "./flags.ts";
import { hostFor } from "./session.ts";
import { brokenPipe, earlyExit } from "./signals.ts";

const hangUpPatienceMs = 5000;
const hungUp = 129;

/**
 * Most images set no locale, and without one a shell mangles every key that is not ASCII. The shell is no login shell,
 * since /etc/profile would replace the environment's PATH.
 */
const onTerminal = `export LANG="\${LANG:-C.UTF-8}"
[ $# = 0 ] || exec "$@"
case $SHELL in *sh) [ ! -x "$SHELL" ] || exec "$SHELL" ;; esac
exec "$(command -v bash || command -v sh)"`;

/** Resolves to the exit code of the shell, or of the command. */
export async function shell(name: string, words: string[], flags: Flags): Promise<number> {
  const { stdin, stdout } = process;
  if (!stdin.isTTY) throw new Error(`standard input is not a terminal; use kubectl env exec ${name} -- COMMAND`);
  await using host = await hostFor(name, flags);
  const screen = stdout.isTTY ? stdout : process.stderr;
  const size = (): TerminalSize => ({ columns: screen.columns || 80, rows: screen.rows || 24 });
  const command = ["sh", "-c", onTerminal, "sh", ...words];
  const terminal = await host.terminal(command, { ...size(), type: process.env.TERM || undefined });

  const { leave, codeOf } = earlyExit(() => terminal.hangUp(AbortSignal.timeout(hangUpPatienceMs)));
  stdin.on("error", () => leave(hungUp)).once("end", () => leave(hungUp));
  stdout.once("error", () => leave(brokenPipe));

  // The window may have changed while the terminal was opening.
  terminal.resize(size());
  screen.on("resize", () => terminal.resize(size()));
  // From here on Ctrl-C and Ctrl-Z are keys like any other, for the far terminal to act on.
  stdin.setRawMode(true).pipe(terminal.stdin, { end: false });
  terminal.stdout.pipe(stdout, { end: false });
  const ended = Promise.all([terminal.exited, finished(terminal.stdout)]);
  try {
    return await codeOf(ended.then(([own]) => own));
  } finally {
    stdin.setRawMode(false).destroy();
  }
}
