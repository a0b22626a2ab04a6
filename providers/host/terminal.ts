import { randomUUID } from "node:crypto";
import type { Readable, Writable } from "node:stream";
import { onAbort, unlessAborted } from "../../base/abort.ts";
import { relay, runSilently, shellEnded } from "./command.ts";
import { NoteFilter } from "./notes.ts";
import type { TerminalSize, Transport } from "./transport.ts";

/** The terminal's modes are off until the script has arrived through it, and its size may not have been set yet. */
const wrapper = String.raw`{ stty echo icanon isig iexten icrnl ixon; stty iutf8; stty cols "$2" rows "$3"; } 2>/dev/null
export TERM="$4"
printf '\0%s %s\n' "$1" $$; shift 4
exec "$@"`;

export interface TerminalOptions extends TerminalSize {
  /** The value of TERM. Default xterm. */
  type?: string | undefined;
}

export interface Terminal {
  /** Keystrokes. A terminal has no end of input: write Ctrl-D. */
  stdin: Writable;
  /** Both of the command's output streams. It must be read. */
  stdout: Readable;
  exited: Promise<number>;
  resize(size: TerminalSize): void;
  /** Sends HUP, as closing a terminal's window does. What was started under nohup or tmux runs on. */
  hangUp(signal: AbortSignal): Promise<void>;
}

export async function startTerminal(
  transport: Transport,
  words: string[],
  { type = "xterm", ...size }: TerminalOptions,
  signal: AbortSignal,
): Promise<Terminal> {
  signal.throwIfAborted();
  if (!transport.startOnTerminal) throw new TypeError(`${transport.name} has no terminals`);
  const id = randomUUID();
  const values = [id, String(size.columns), String(size.rows), type, ...words];
  const shell = await transport.startOnTerminal(wrapper, values, size, signal);
  shell.stdin.on("error", () => {});
  shell.stderr.resume();

  const stdout = new NoteFilter(id);
  const exited = unlessAborted(shell.exited, signal);
  const forget = onAbort(signal, () => shell.detach());
  let hasEnded = false;
  void Promise.allSettled([exited, relay(shell.stdout, stdout)]).then(() => {
    hasEnded = true;
    forget();
  });

  const pid = (await stdout.first)?.trim();
  if (pid === undefined) throw shellEnded(`open a terminal on ${transport.name}`, await exited, stdout.preamble);

  async function hangUp(patience: AbortSignal): Promise<void> {
    // Once the command has ended, its number may be another's.
    if (!hasEnded) await runSilently(await transport.start('kill -HUP "$1"', [pid ?? ""], patience), patience);
  }
  return { stdin: shell.stdin, stdout, exited, resize: (next) => shell.resize(next), hangUp };
}
