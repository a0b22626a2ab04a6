import { setMaxListeners } from "node:events";
import type { Duplex } from "node:stream";
import { onAbort, unlessAborted } from "../../base/abort.ts";
import { placed, type SpawnOptions, startCommand } from "./command.ts";
import { type ExecOptions, type ExecResult, execute } from "./exec.ts";
import { FileSystem } from "./file-system.ts";
import { startTerminal, type Terminal, type TerminalOptions } from "./terminal.ts";
import { type Command, loopback, type Process, type Transport, unreachable } from "./transport.ts";

export type { Command, ExecOptions, ExecResult, Process, SpawnOptions };

const infoScript = String.raw`printf '%s\0' "$(uname -s)" "$(uname -m)" "$HOME" "$TMPDIR"`;
const infoTimeoutMs = 60_000;

export interface HostInfo {
  kind: Transport["kind"];
  /** As `uname -s` gives it, in lower case: linux, darwin, freebsd. */
  os: string;
  /** As `uname -m` gives it. */
  arch: string;
  home: string;
  tmpdir: string;
  persistent: boolean;
  /** The root that was given to `borrow`. */
  workspace?: string;
}

export interface ForwardOptions {
  /** An abort also destroys the stream. */
  signal?: AbortSignal;
  /** Another machine, as this one names it. A pod has only its loopback. */
  address?: string;
}

/** A machine, however it is reached. Nothing connects until it is used. */
export class Host {
  readonly fs: FileSystem;
  readonly transport: Transport;
  readonly #loan: { owner: Host; workspace: string } | undefined;
  readonly #closing = new AbortController();
  readonly #closed: AbortSignal;
  #info: Promise<HostInfo> | undefined;

  constructor(transport: Transport, loan?: { owner: Host; workspace: string }) {
    this.transport = transport;
    this.#loan = loan;
    this.#closed = loan ? AbortSignal.any([this.#closing.signal, loan.owner.#closed]) : this.#closing.signal;
    setMaxListeners(0, this.#closed);
    this.fs = new FileSystem(transport, (signal) => this.#untilClosed(signal));
  }

  /** The same machine and connections, for one workspace. Closing it ends only what was started through it. */
  borrow(workspace: string): Host {
    return new Host(this.transport, { owner: this, workspace });
  }

  sharesConnectionWith(other: Host): boolean {
    return this.transport === other.transport;
  }

  /** The machine is asked once, unless that fails. */
  async info(signal?: AbortSignal): Promise<HostInfo> {
    const stop = this.#untilClosed(signal);
    stop.throwIfAborted();
    if (this.#loan) return { ...(await this.#loan.owner.info(stop)), workspace: this.#loan.workspace };
    this.#info ??= this.#askForInfo().catch((error: unknown) => {
      this.#info = undefined;
      throw error;
    });
    return unlessAborted(this.#info, stop);
  }

  /**
   * `command` is an argument vector, never shell text. An abort lets go of the command: on a persistent host its
   * watchdog then ends it, and in a pod it may run on, unless the host has sessions.
   */
  async spawn(command: string[], signal?: AbortSignal, options: SpawnOptions = {}): Promise<Command> {
    return startCommand(this.transport, this.wordsFor(command, options), this.#untilClosed(signal), options);
  }

  /** Runs a command to its end. It rejects, and the command sees a cut input, if `input` errors. */
  async exec(command: string[], options: Partial<ExecOptions> = {}): Promise<ExecResult> {
    const signal = this.#untilClosed(options.signal);
    return execute(this.transport, this.wordsFor(command, options), { ...options, signal, program: command[0] });
  }

  /** Starts a command on a terminal of its own. An abort lets go of it, and in a pod it may then run on. */
  async terminal(command: string[], options: TerminalOptions, signal?: AbortSignal): Promise<Terminal> {
    return startTerminal(this.transport, this.wordsFor(command, {}), options, this.#untilClosed(signal));
  }

  /** A connection to a TCP port on the machine's loopback. */
  async forward(port: number, { signal, address = loopback }: ForwardOptions = {}): Promise<Duplex> {
    if (!Number.isInteger(port) || port < 1 || port > 65_535) throw new RangeError(`${port} is not a TCP port`);
    const stop = this.#untilClosed(signal);
    stop.throwIfAborted();
    const stream = await this.transport.connect(address, port, stop);
    // Closing the host must not throw from a stream whose user has stopped listening.
    stream.on("error", () => {});
    if (stream.errored) throw stream.errored;
    const forget = onAbort(stop, () => stream.destroy(stop.reason));
    return stream.once("close", forget);
  }

  /** Aborts all that is in flight and refuses further calls. */
  close(): void {
    this.#closing.abort(unreachable(`use ${this.transport.name}`, "its connection was closed"));
    if (!this.#loan) this.transport.close?.();
  }

  get isClosed(): boolean {
    return this.#closed.aborted;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.close();
  }

  /** What is run on the machine for a caller's command. */
  protected wordsFor(command: string[], options: SpawnOptions): string[] {
    return placed(command, options);
  }

  #untilClosed(signal: AbortSignal | undefined): AbortSignal {
    return signal ? AbortSignal.any([signal, this.#closed]) : this.#closed;
  }

  async #askForInfo(): Promise<HostInfo> {
    const { kind, persistent, name } = this.transport;
    const options = { signal: this.#closed, timeoutMs: infoTimeoutMs };
    const { code, stdout } = await this.exec(["sh", "-c", infoScript], options);
    if (code !== 0) throw unreachable(`ask ${name} about itself`, `the command ended with code ${code}`);
    const [os = "", arch = "", home, tmpdir] = stdout.split("\0").map((value) => value.replace(/(.)\/+$/, "$1"));
    return { kind, os: os.toLowerCase(), arch, home: home || "/", tmpdir: tmpdir || "/tmp", persistent };
  }
}
