import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { Environment } from "../crds/environment.ts";
import type { Api } from "../kube/api.ts";
import { create, type CreateOptions, type Creation, forkSpec } from "./create.ts";
import { diffOf, type DiffOptions } from "./diff.ts";
import { type ConnectOptions, EnvironmentHost } from "./environment-host.ts";
import { freshMs } from "./environment-transport.ts";
import { heartbeat } from "./heartbeats.ts";
import { type Abortable, reporter, unlessStopped, type WaitOptions } from "./progress.ts";
import { ask, destroy, type Destroyed, type DestroyOptions, extend, type RequestOptions } from "./requests.ts";
import {
  DeletedError,
  describeStatus,
  EnvironmentError,
  isNotFound,
  isReady,
  isSettled,
  takesCommands,
} from "./status.ts";
import { Tracked } from "./tracked.ts";
import { followTranscript, storedTranscript } from "./transcript.ts";
import { feedOpenMs } from "./watches.ts";

const largestPatchBytes = 64 * 2 ** 20;

/** One Environment, under the caller's own Kubernetes permissions. */
export class EnvironmentClient {
  readonly namespace: string;
  readonly name: string;
  readonly #tracked: Tracked;
  readonly #creation: Creation | undefined;
  #host: EnvironmentHost | undefined;

  constructor(api: Api, namespace: string, name: string, creation?: Creation) {
    this.namespace = namespace;
    this.name = name;
    this.#tracked = new Tracked(api, namespace, name, creation?.environment);
    this.#creation = creation;
  }

  /** The version that any call last saw; after `create`, the API server's answer. */
  get latest(): Environment | undefined {
    return this.#tracked.latest;
  }

  get({ signal }: Abortable = {}): Promise<Environment> {
    return unlessStopped(() => this.#tracked.get(), signal);
  }

  /** Resolves once it is Ready, and rejects once the operator has left it any other way. */
  async wait(options: WaitOptions = {}): Promise<Environment> {
    const report = reporter(options);
    let hasBeenSeen = false;
    const isDone = (environment: Environment): boolean => {
      hasBeenSeen = true;
      report(environment);
      return isSettled(environment);
    };
    const { environment: created, isStored } = this.#creation ?? {};
    const from = isStored && this.#tracked.seenWithin(feedOpenMs) === created ? created : undefined;
    const found = await this.#tracked.until(isDone, options.signal, from);
    if (!found) throw hasBeenSeen ? new DeletedError(this.name) : this.#tracked.notFound();
    if (!isReady(found)) throw new EnvironmentError(`${this.name} is ${describeStatus(found)}`, found);
    return found;
  }

  /** Resolves to the first version that `isDone` accepts, or to nothing once the object is gone. `isDone` may throw. */
  until(isDone: (environment: Environment) => boolean, signal?: AbortSignal): Promise<Environment | undefined> {
    return this.#tracked.until(isDone, signal);
  }

  /** Its machine, which is first reached when it is used. Every call gives the same Host, until that is closed. */
  async connect(options: ConnectOptions = {}): Promise<EnvironmentHost> {
    options.signal?.throwIfAborted();
    if (this.#host && !this.#host.isClosed) return this.#host;
    const known = this.#tracked.seenWithin(freshMs);
    const environment = known && takesCommands(known) ? known : await this.get(options);
    if (!this.#host || this.#host.isClosed) this.#host = new EnvironmentHost(this.#tracked, environment, options);
    return this.#host;
  }

  /** A copy, uncommitted work included. `spec` holds the fields that differ. `await using` destroys it. */
  async fork(options: CreateOptions = {}): Promise<EnvironmentClient> {
    const { api } = this.#tracked;
    const spec = forkSpec(await this.get(options), options.spec);
    const creation = await create(api, this.namespace, { generateName: `${this.name}-`, ...options, spec });
    return new EnvironmentClient(api, this.namespace, creation.environment.metadata.name, creation);
  }

  /** One patch for `git apply`, of all that has changed since the environment began. */
  diff(options: DiffOptions = {}): Promise<Buffer> {
    return buffer(this.streamDiff({ maxBytes: largestPatchBytes, ...options }));
  }

  streamDiff(options: DiffOptions = {}): Readable {
    return diffOf(() => this.connect(options), options);
  }

  /** All that provisioning and teardown have printed, up to the last one that ended. */
  transcript({ signal }: Abortable = {}): Promise<string | undefined> {
    return unlessStopped(async () => storedTranscript(this.#tracked.api, (await this.get()).metadata), signal);
  }

  /** The transcript, and then lines as they come, until the operator is done. */
  followTranscript({ signal }: Abortable = {}): AsyncGenerator<string> {
    return followTranscript(this.#tracked, signal);
  }

  async heartbeat(options: Abortable = {}): Promise<void> {
    await heartbeat(this.#tracked, await this.get(options));
  }

  /** Puts off the end of the TTL: by a duration such as `2h`, or to a time. */
  extend(by: string | Date, options: RequestOptions = {}): Promise<Environment> {
    return extend(this.#tracked, by, options);
  }

  suspend(options: RequestOptions = {}): Promise<Environment> {
    return ask(this.#tracked, "suspend", options);
  }

  resume(options: RequestOptions = {}): Promise<Environment> {
    return ask(this.#tracked, "resume", options);
  }

  retire(options: RequestOptions = {}): Promise<Environment> {
    return ask(this.#tracked, "retire", options);
  }

  retry(options: RequestOptions = {}): Promise<Environment> {
    return ask(this.#tracked, "retry", options);
  }

  abandon(options: RequestOptions = {}): Promise<Environment> {
    return ask(this.#tracked, "abandon", options);
  }

  /** Deletes the object, and resolves once all of it is gone. */
  async destroy(options: DestroyOptions = {}): Promise<Destroyed> {
    options.signal?.throwIfAborted();
    await this.close();
    return destroy(this.#tracked, options);
  }

  /** Ends this client's commands and connections. The environment stays. */
  async close(): Promise<void> {
    await this.#host?.[Symbol.asyncDispose]();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (!this.#creation?.isStored) return this.close();
    await this.destroy().catch((error: unknown) => {
      if (!isNotFound(error)) throw error;
    });
  }
}
