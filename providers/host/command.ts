import { randomUUID } from "node:crypto";
import { PassThrough, type Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { onAbort, unlessAborted } from "../../base/abort.ts";
import { printable } from "../../base/text.ts";
import { NoteFilter } from "./notes.ts";
import { type Command, type Shell, type Transport, unreachable } from "./transport.ts";
import { inPod, killer, place, plain, watched } from "./wrappers.ts";

export interface SpawnOptions {
  /** Leaves out the watchdog. Once the caller has gone, a write to standard output or error still fails. */
  outlivesCaller?: boolean;
  /** A relative one starts from where commands otherwise run. */
  cwd?: string;
  /** More variables. Their values are arguments of a shell, so others on the machine can see them for a moment. */
  env?: Record<string, string>;
}

export const killPatienceMs = 10_000;

/** `words` with their directory and variables. Every command of a caller is checked here. */
export function placed(words: string[], { cwd, env = {} }: SpawnOptions): string[] {
  const variables = Object.entries(env).map(([name, value]) => {
    if (!/^[A-Za-z_]\w*$/.test(name)) throw new TypeError(`"${name}" is not the name of a variable`);
    return `${name}=${value}`;
  });
  if (words.length === 0) throw new TypeError("a command needs a program");
  if ([...words, ...variables, cwd].some((word) => word?.includes("\0"))) {
    throw new TypeError("a command's words, directory and variables cannot hold a NUL");
  }
  if (cwd === undefined && variables.length === 0) return words;
  // With a dot in front, cd looks neither for options nor in CDPATH.
  return ["sh", "-c", place, "sh", cwd?.startsWith("/") ? cwd : `./${cwd ?? ""}`, ...variables, "--", ...words];
}

/** Starts `words` in its wrapper, and gives streams that hold only what is the command's own. */
export async function startCommand(
  transport: Transport,
  words: string[],
  signal: AbortSignal,
  { outlivesCaller = false }: SpawnOptions = {},
): Promise<Command> {
  signal.throwIfAborted();
  const id = randomUUID();
  const wrapper = transport.kind === "pod" ? inPod : outlivesCaller ? plain : watched;
  const shell = await transport.start(wrapper, [id, ...words], signal);

  // A command may exit without reading its input; its exit code tells the story.
  shell.stdin.on("error", () => {});
  if (wrapper === inPod) shell.stdin.write("\n");
  const stdin = new PassThrough().on("error", () => {});
  stdin.pipe(shell.stdin);
  const stdout = new NoteFilter(id);
  let hasEnded = false;
  const stderr = new NoteFilter(id, (note) => {
    hasEnded ||= note === "end";
    if (note !== "end" || wrapper !== inPod) return;
    stdin.unpipe();
    shell.stdin.end();
  });

  async function exitCode(): Promise<number> {
    const code = await shell.exited;
    if ((await stderr.first) !== undefined) return code;
    await stdout.first;
    throw shellEnded(`run a command on ${transport.name}`, code, stdout.preamble + stderr.preamble);
  }

  const exited = unlessAborted(exitCode(), signal);
  const detach = (): void => shell.detach();
  // A pod has no watchdog. Where commands in sessions end with their caller, the others must too.
  const endsWithCaller = wrapper === inPod && transport.startInSession && !outlivesCaller;
  const forget = onAbort(signal, endsWithCaller ? () => void kill().then(detach, detach) : detach);
  void Promise.allSettled([exited, relay(shell.stdout, stdout), relay(shell.stderr, stderr)]).then(() => {
    forget();
    stdin.destroy();
  });

  async function kill(patience = AbortSignal.timeout(killPatienceMs)): Promise<void> {
    const group = (await unlessAborted(stderr.first, patience)) ?? "";
    // Once the command has ended, its number may be another's.
    if (Number(group) > 1 && !hasEnded) await runSilently(await transport.start(killer, [group], patience), patience);
  }
  return { stdin, stdout, stderr, exited, kill };
}

/** `what` completes "cannot …". */
export function shellEnded(what: string, code: number, preamble: string): Error {
  const said = printable(preamble).trim();
  return unreachable(what, `its shell ended with code ${code}${said && `: ${said}`}`);
}

/** However `from` stops, `to` just ends: `exited` is what reports a failure. */
export async function relay(from: Readable, to: NoteFilter): Promise<void> {
  from.pipe(to, { end: false });
  to.once("close", () => from.resume());
  await finished(from).catch(() => {});
  to.end();
}

export async function runSilently(shell: Shell, signal: AbortSignal): Promise<void> {
  shell.stdout.resume();
  shell.stderr.resume();
  await unlessAborted(shell.exited, signal).finally(() => shell.detach());
}
