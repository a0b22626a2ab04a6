import { formatTime, parseTime } from "../base/time.ts";
import type { Environment } from "../crds/environment.ts";
import { type Request, requestKey } from "../crds/names.ts";
import type { Api } from "../kube/api.ts";
import { environments } from "../kube/resources.ts";
import { EnvironmentError } from "./status.ts";
import { watchOne } from "./watches.ts";

/** One Environment in the API server, and the version of it that was last seen. */
export class Tracked {
  readonly api: Api;
  readonly key: { namespace: string; name: string };
  latest: Environment | undefined;
  #seenAt = 0;
  /** Set for one that the caller created. A later object of its name is another's. */
  readonly #uid: string | undefined;

  constructor(api: Api, namespace: string, name: string, created?: Environment) {
    if (!/^[a-z0-9][-a-z0-9.]{0,252}$/.test(name)) throw new TypeError(`"${name}" is not the name of an Environment`);
    this.api = api;
    this.key = { namespace, name };
    this.#uid = created?.metadata.uid;
    if (created) this.#saw(created);
  }

  async get(): Promise<Environment> {
    const environment = this.#saw(await this.api.get(environments, this.key));
    if (!environment) throw this.notFound();
    return environment;
  }

  /** The latest version, if it was seen within `ms`. */
  seenWithin(ms: number): Environment | undefined {
    return performance.now() - this.#seenAt < ms ? this.latest : undefined;
  }

  notFound(): EnvironmentError {
    const { namespace, name } = this.key;
    return new EnvironmentError(`there is no Environment "${name}" in namespace ${namespace}`, undefined);
  }

  /**
   * Resolves to the first version that `isDone` accepts, or to nothing once the object is gone. `isDone` may throw.
   * `from` is the answer to a write that has just been made, and saves a read.
   */
  async until(
    isDone: (environment: Environment) => boolean,
    signal?: AbortSignal,
    from?: Environment,
  ): Promise<Environment | undefined> {
    let uid = from?.metadata.uid;
    let found: Environment | undefined;
    await watchOne(this.api, this.key, from, signal, (seen, isDeleted) => {
      uid ??= seen?.metadata.uid;
      const environment = this.#saw(seen?.metadata.uid === uid ? seen : undefined);
      // The last version comes with the news of its deletion, and may be the only one to say what was kept.
      if (isDeleted) this.latest = undefined;
      if (environment && isDone(environment)) found = environment;
      return Boolean(found) || isDeleted || !environment;
    });
    return found;
  }

  async patch({ metadata: { uid } }: Environment, { spec, ...metadata }: Change): Promise<Environment> {
    // The UID cannot be changed, so the patch fails if another Environment has taken the name.
    const patched = await this.api.patch(environments, this.key, { metadata: { uid, ...metadata }, spec });
    this.#saw(patched);
    return patched;
  }

  /** Writes a request, dated after every rival even if this clock is behind. */
  request(environment: Environment, request: Request, time?: number): Promise<Environment> {
    const rivals = (["suspend", "resume", "retire", request] as const).map((rival) => {
      return parseTime(environment.metadata.annotations?.[requestKey(rival)]) ?? 0;
    });
    const value = formatTime(time ?? Math.max(Date.now(), Math.max(...rivals) + 1));
    // An extension holds no time of asking, so it takes the place of a retire that the operator has yet to see.
    const replaced = request === "extend-until" ? { [requestKey("retire")]: null } : {};
    return this.patch(environment, { annotations: { ...replaced, [requestKey(request)]: value } });
  }

  #saw(environment: Environment | undefined): Environment | undefined {
    const isOurs = this.#uid === undefined || environment?.metadata.uid === this.#uid;
    this.#seenAt = performance.now();
    return (this.latest = isOurs ? environment : undefined);
  }
}

/** Part of a merge patch, in which null removes a field. */
interface Change {
  annotations?: Record<string, string | null>;
  finalizers?: string[];
  spec?: { unsavedWork: Environment["spec"]["unsavedWork"] | null };
}
