import { onAbort } from "../base/abort.ts";
import { PermanentError, TransientError } from "../base/errors.ts";
import { parseTime } from "../base/time.ts";
import { installationKey, instanceKey } from "../crds/names.ts";
import type { Draft, Metadata, StoredObject } from "../crds/object.ts";
import type { Api } from "../kube/api.ts";
import { type ApiError, isApiError } from "../kube/connection.ts";
import { Informer } from "../kube/informer.ts";
import { keyOf, type ObjectKey, type Resource } from "../kube/resources.ts";
import type { Call } from "./progress.ts";
import type { Mark, MarkedResource, Subject } from "./provider.ts";

const slowRemovalMs = 4000;
const busyNodeMs = 60_000;

export function markedMetadata({ mark, namespace, attribution }: Subject, name: string): Partial<Metadata> {
  return {
    namespace,
    name,
    labels: { ...attribution, [instanceKey]: mark.instance, [installationKey]: mark.installation },
  };
}

export function bears({ metadata: { labels } }: StoredObject, mark: Mark): boolean {
  return labels?.[instanceKey] === mark.instance && labels[installationKey] === mark.installation;
}

/** With no finalizer, only a pod outlasts its deletion. Its `deletionTimestamp` is the end of its grace period. */
export function whyStillThere({ finalizers, deletionTimestamp }: Metadata, now: number): string {
  if (finalizers?.length) return `held by ${finalizers.join(", ")}`;
  return now - (parseTime(deletionTimestamp) ?? now) > busyNodeMs ? "its node may be down" : "it is shutting down";
}

/** Objects of one kind, each used or removed only if it bears the right mark. Only marked ones are cached. */
export class MarkedObjects<T extends StoredObject> {
  readonly informer: Informer<T>;
  readonly #api: Api;
  readonly #resource: Resource<T>;
  readonly #watched: boolean;
  readonly #waiters = new Map<string, Set<() => void>>();

  /** If it is not `watched`, its informer is never started, and every read goes to the API server. */
  constructor(api: Api, resource: Resource<T>, { watched = true }: { watched?: boolean } = {}) {
    this.#api = api;
    this.#watched = watched;
    this.#resource = resource;
    this.informer = new Informer(api, resource, { labelSelector: instanceKey });
    this.informer.subscribe((current, previous) => {
      const object = current ?? previous;
      if (object) for (const wake of this.#waiters.get(keyOf(object.metadata)) ?? []) wake();
    });
  }

  describe(key: ObjectKey): string {
    return `${this.#resource.kind} ${keyOf(key)}`;
  }

  /** From the API server, not the cache. One with an owner, such as a VM's pod, goes with that and is left out. */
  async list(installation: string): Promise<MarkedResource[]> {
    const { items } = await this.#api.list(this.#resource, { labelSelector: `${installationKey}=${installation}` });
    return items
      .filter(({ metadata }) => !metadata.ownerReferences?.length)
      .map(({ metadata }) => ({
        instance: metadata.labels?.[instanceKey] ?? "",
        description: this.describe(metadata),
        namespace: metadata.namespace ?? "",
      }));
  }

  /** Absence is never taken from the cache. */
  async find(key: ObjectKey, mark: Mark): Promise<T | undefined> {
    const object = this.informer.get(key) ?? (await this.#api.get(this.#resource, key));
    return object && bears(object, mark) ? object : undefined;
  }

  async ensure(draft: Draft<T>, mark: Mark): Promise<T> {
    const key = draft.metadata as ObjectKey;
    const object = this.informer.get(key) ?? (await this.#create(draft, key));
    if (bears(object, mark)) return object;
    throw this.#conflict(key);
  }

  async attribute(key: ObjectKey, { mark, attribution }: Subject): Promise<void> {
    const { metadata } = (await this.find(key, mark)) ?? {};
    if (metadata) await this.#api.patch(this.#resource, key, { metadata: { uid: metadata.uid, labels: attribution } });
  }

  /** For a name that another controller is about to use on our behalf. */
  async refuseForeign(key: ObjectKey, mark: Mark): Promise<void> {
    const object = await this.#api.get(this.#resource, key);
    if (object && !bears(object, mark)) throw this.#conflict(key);
  }

  /** Resolves once the API server has no such object with this mark. */
  async remove(key: ObjectKey, mark: Mark, { signal, progress }: Call): Promise<void> {
    const slowFrom = Date.now() + slowRemovalMs;
    for (;;) {
      const object = await this.#api.get(this.#resource, key);
      const cached = this.informer.get(key);
      if (!object && cached) this.informer.forget(cached);
      if (!object || !bears(object, mark)) return;
      if (!object.metadata.deletionTimestamp) await this.#api.delete(this.#resource, object.metadata);
      if (Date.now() > slowFrom) {
        const cause = whyStillThere(object.metadata, Date.now());
        progress.waiting("StillPresent", `${this.describe(key)} has been deleted but is still there: ${cause}`);
      }
      const unwatchedGapMs = Date.now() > slowFrom ? 1000 : 100;
      await this.until(key, (current) => !current, cached ? 2000 : unwatchedGapMs, signal);
    }
  }

  /** Resolves when the cached object satisfies `holds`, or after `ms`. */
  async until(
    key: ObjectKey,
    holds: (object: T | undefined) => boolean,
    ms: number,
    signal: AbortSignal,
  ): Promise<void> {
    signal.throwIfAborted();
    const { promise, resolve } = Promise.withResolvers<void>();
    const check = (): void => (signal.aborted || holds(this.informer.get(key)) ? resolve() : undefined);
    const waiters = this.#waiters.getOrInsertComputed(keyOf(key), () => new Set()).add(check);
    const forget = onAbort(signal, check);
    const timer = setTimeout(resolve, ms);
    if (this.informer.get(key)) check();
    await promise;
    clearTimeout(timer);
    forget();
    waiters.delete(check);
    if (waiters.size === 0) this.#waiters.delete(keyOf(key));
    signal.throwIfAborted();
  }

  async #create(draft: Draft<T>, key: ObjectKey): Promise<T> {
    try {
      const created = await this.#api.create(this.#resource, draft);
      if (this.#watched) this.informer.note(created);
      return created;
    } catch (error) {
      if (isApiError(error, 400, 403, 422)) throw this.#refusal(error, key);
      const existing = isApiError(error, 409) && (await this.#api.get(this.#resource, key));
      if (!existing) throw error;
      return existing;
    }
  }

  #conflict(key: ObjectKey): Error {
    const advice = "it was left untouched; remove it and retry, or create the Environment again";
    return new PermanentError("NameConflict", `${this.describe(key)} exists and is not this environment's; ${advice}`);
  }

  #refusal(error: ApiError, key: ObjectKey): Error {
    const cause = error.message.replace(/^.*? is (forbidden|invalid): /, "");
    if (/exceeded quota|status unknown for quota/.test(cause)) {
      return new TransientError("QuotaExceeded", `waiting for room for ${this.describe(key)}: ${cause}`);
    }
    const message = `the cluster refused ${this.describe(key)}: ${cause}`;
    // A new namespace gets its ServiceAccounts a moment later, and a dying one deletes the Environment.
    const passes = error.namespaceIsGone || cause.includes("error looking up service account");
    return passes ? new TransientError("Rejected", message) : new PermanentError("Rejected", message);
  }
}
