import { Readable, type Writable } from "node:stream";
import { unlessAborted } from "../../base/abort.ts";
import { formatDuration, timerDelay, within } from "../../base/time.ts";
import { killPatienceMs, type SpawnOptions, startCommand } from "./command.ts";
import { mostInputBytes } from "./session-script.ts";
import type { Command, Transport } from "./transport.ts";

export interface ExecOptions extends SpawnOptions {
  signal: AbortSignal;
  input?: string | Uint8Array | Readable;
  /** Takes standard output as it comes, in place of collecting it. It is left open. */
  output?: Writable;
  /** The most that is kept of each stream: the end of it. */
  keepBytes?: number;
  /** Ends the command after this long. The wait for a connection counts. */
  timeoutMs?: number;
  /** Ends the command once its two output streams together have carried more. */
  maxOutputBytes?: number;
}

export interface ExecResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** A command went past a limit, and was ended. */
export class LimitError extends Error {
  readonly limit: "time" | "output";
  /** The end of what it had written. */
  stdout = "";
  stderr = "";

  constructor(limit: "time" | "output", message: string) {
    super(message);
    this.limit = limit;
  }
}

/** The last bytes of a stream. It is cut only at twice its size, or every chunk would copy all that is kept. */
class Tail {
  readonly #most: number;
  #chunks: Buffer[] = [];
  #size = 0;

  constructor(most: number) {
    this.#most = most;
  }

  add(chunk: Buffer): void {
    this.#chunks.push(chunk);
    if ((this.#size += chunk.length) <= 2 * this.#most) return;
    this.#chunks = [this.#bytes()];
    this.#size = this.#most;
  }

  toString(): string {
    return this.#bytes().toString();
  }

  #bytes(): Buffer {
    return Buffer.concat(this.#chunks).subarray(Math.max(this.#size - this.#most, 0));
  }
}

/** A stream that was destroyed with no error would never drain, and never fail. */
async function drained(sink: Writable, signal: AbortSignal): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  sink.on("drain", resolve).on("close", resolve);
  if (sink.destroyed) resolve();
  await unlessAborted(promise, signal).finally(() => sink.off("drain", resolve).off("close", resolve));
  if (sink.destroyed) throw sink.errored ?? new Error("the stream that takes the command's output was closed");
}

/** A session takes input only as part of the command's text. */
async function startInSession(
  transport: Transport,
  words: string[],
  { input = "", outlivesCaller }: ExecOptions,
  signal: AbortSignal,
): Promise<Command | undefined> {
  const isWhole = typeof input === "string" || input instanceof Uint8Array;
  if (!transport.startInSession || outlivesCaller || !isWhole || Buffer.byteLength(input) > mostInputBytes)
    return undefined;
  return transport.startInSession(words, Buffer.from(input), signal);
}

/** `killsOnFailure` stands in for the watchdog where there is none. */
export async function execute(
  transport: Transport,
  words: string[],
  options: ExecOptions & { program?: string },
  killsOnFailure = false,
): Promise<ExecResult> {
  const { signal, input = "", output, keepBytes = 65_536, timeoutMs, maxOutputBytes = Infinity } = options;
  const source = typeof input === "string" || input instanceof Uint8Array ? Readable.from([input]) : input;
  const over = new AbortController();
  const fail = (error: unknown): void => over.abort(error);
  source.on("error", fail);
  output?.on("error", fail);
  if (source.errored) fail(source.errored);
  const stop = AbortSignal.any([signal, over.signal]);

  let command: Command | undefined;
  let killing: Promise<void> | undefined;
  function exceed(limit: LimitError["limit"], what: string): void {
    const error = new LimitError(limit, `${options.program ?? words[0]} on ${transport.name} ${what}`);
    if (!command) return fail(error);
    const giveUp = (): void => fail(error);
    killing ??= command.kill(within(killPatienceMs, signal)).then(giveUp, giveUp);
  }
  const timer =
    timeoutMs === undefined
      ? undefined
      : setTimeout(() => exceed("time", `did not finish in ${formatDuration(timeoutMs)}`), timerDelay(timeoutMs));

  let bytes = 0;
  const kept = { stdout: new Tail(keepBytes), stderr: new Tail(keepBytes) };
  const texts = (): Omit<ExecResult, "code"> => ({ stdout: kept.stdout.toString(), stderr: kept.stderr.toString() });
  async function read(from: Command, name: keyof typeof kept, sink?: Writable): Promise<void> {
    for await (const chunk of from[name] as AsyncIterable<Buffer>) {
      if ((bytes += chunk.length) > maxOutputBytes) exceed("output", `wrote more than ${maxOutputBytes} bytes`);
      else if (!sink) kept[name].add(chunk);
      else if (!sink.write(chunk)) await drained(sink, stop);
    }
  }

  try {
    command = await startInSession(transport, words, options, stop);
    if (!command) source.pipe((command = await startCommand(transport, words, stop, options)).stdin);
    const [code] = await Promise.all([command.exited, read(command, "stdout", output), read(command, "stderr")]);
    await killing;
    stop.throwIfAborted();
    return { code, ...texts() };
  } catch (error) {
    await killing;
    fail(error);
    if (killsOnFailure && !transport.startInSession) command?.kill().catch(() => {});
    throw stop.reason instanceof LimitError ? Object.assign(stop.reason, texts()) : stop.reason;
  } finally {
    clearTimeout(timer);
    output?.off("error", fail);
    source.destroy();
  }
}
