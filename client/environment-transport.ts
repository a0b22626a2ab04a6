import { once } from "node:events";
import type { Duplex } from "node:stream";
import { unlessAborted } from "../base/abort.ts";
import { same } from "../base/same.ts";
import type { Handle } from "../crds/environment-status.ts";
import type { Environment } from "../crds/environment.ts";
import type {
  Command,
  FileShortcuts,
  Shell,
  TerminalShell,
  TerminalSize,
  Transport,
} from "../providers/host/transport.ts";
import type { OpenRoute } from "../providers/ssh-access/route.ts";
import type { Heartbeats } from "./heartbeats.ts";
import { reach, usableHandle } from "./reach.ts";
import { EnvironmentError, takesCommands } from "./status.ts";
import type { Tracked } from "./tracked.ts";

/** How old a sighting of Ready may be for a command to rely on it. */
export const freshMs = 1000;

/** An environment's machine, wherever status now says that it is. All use of it counts as activity. */
export class EnvironmentTransport implements Transport {
  readonly kind: Transport["kind"];
  readonly name: string;
  readonly persistent: boolean;
  readonly #tracked: Tracked;
  readonly #heartbeats: Heartbeats;
  readonly #closing = new AbortController();
  #environment: Environment;
  #route: Promise<OpenRoute> | undefined;

  constructor(tracked: Tracked, environment: Environment, heartbeats: Heartbeats) {
    this.persistent = Boolean(usableHandle(environment).persisted.ssh);
    this.kind = this.persistent ? "ssh" : "pod";
    this.name = `environment ${tracked.key.name}`;
    this.#tracked = tracked;
    this.#heartbeats = heartbeats;
    this.#environment = environment;
  }

  async start(script: string, values: string[], signal: AbortSignal): Promise<Shell> {
    const shell = await this.#use((transport) => transport.start(script, values, signal), signal);
    this.#heartbeats.during(shell.exited);
    return shell;
  }

  async startOnTerminal(
    script: string,
    values: string[],
    size: TerminalSize,
    signal: AbortSignal,
  ): Promise<TerminalShell> {
    // Both ways in have terminals.
    const shell = await this.#use((transport) => transport.startOnTerminal!(script, values, size, signal), signal);
    this.#heartbeats.during(shell.exited);
    return shell;
  }

  async startInSession(words: string[], input: Buffer, signal: AbortSignal): Promise<Command | undefined> {
    const command = await this.#use(async (transport) => transport.startInSession?.(words, input, signal), signal);
    if (command) this.#heartbeats.during(command.exited);
    return command;
  }

  async connect(address: string, port: number, signal: AbortSignal): Promise<Duplex> {
    const stream = await this.#use((transport) => transport.connect(address, port, signal), signal);
    this.#heartbeats.during(once(stream, "close"));
    return stream;
  }

  async tryFiles<T>(use: (files: FileShortcuts) => Promise<T>, signal: AbortSignal): Promise<T | undefined> {
    if (this.kind === "pod") return undefined;
    return this.#use(async (transport) => transport.tryFiles?.(use, signal), signal, false);
  }

  close(): void {
    this.#closing.abort();
    this.#route?.then(({ close }) => close(), ignore);
  }

  /** Opening a shell or a port has no effect, so it may be tried again where the machine has moved to. */
  async #use<T>(use: (transport: Transport) => Promise<T>, signal: AbortSignal, mayRepeat = true): Promise<T> {
    const attempt = (): Promise<T> => {
      const work = unlessAborted(this.#open(), signal).then(({ host }) => use(host.transport));
      // On a busy machine, getting in can take long enough for the environment to idle.
      this.#heartbeats.during(work);
      return work;
    };
    // A pod or a VM stops with its environment. A host that outlives it would go on running commands.
    const known = this.#tracked.seenWithin(this.#handle().persistent ? freshMs : Infinity);
    await unlessAborted(this.#look(known && takesCommands(known) ? known : undefined), signal);
    const before = this.#handle();
    try {
      return await attempt();
    } catch (error) {
      if (signal.aborted || error instanceof TypeError) throw error;
      await unlessAborted(this.#look(), signal).catch((cause: unknown) => {
        throw cause instanceof EnvironmentError ? cause : error;
      });
      if (!mayRepeat || same(before, this.#handle())) throw error;
      return attempt();
    }
  }

  async #look(known?: Environment): Promise<void> {
    const environment = known ?? (await this.#tracked.get());
    if (environment === this.#environment) return;
    if (environment.metadata.uid !== this.#environment.metadata.uid) throw this.#tracked.notFound();
    const hasMoved = !same(usableHandle(environment), this.#handle());
    this.#environment = environment;
    if (!hasMoved) return;
    this.#route?.then(({ close }) => close(), ignore);
    this.#route = undefined;
  }

  #open(): Promise<OpenRoute> {
    return (this.#route ??= reach(this.#tracked, this.#environment, this.#closing.signal).catch((error: unknown) => {
      this.#route = undefined;
      throw error;
    }));
  }

  #handle(): Handle {
    return usableHandle(this.#environment);
  }
}

function ignore(): void {}
