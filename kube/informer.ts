import type { StoredObject } from "../crds/object.ts";
import type { Api, Listing } from "./api.ts";
import { isApiError } from "./connection.ts";
import { keyOf, type ObjectKey, pathOf, type Resource } from "./resources.ts";
import { watch, type WatchOptions } from "./watch.ts";

export type Listener<T> = (current: T | undefined, previous: T | undefined) => void;

/** The versions of one resource rise with every write, which Kubernetes guarantees for all that it stores itself. */
function versionOf(object: StoredObject): bigint {
  return BigInt(object.metadata.resourceVersion);
}

/** One watch: of all the objects, or of one namespace's. */
interface Part {
  path: string;
  options: WatchOptions;
  watchedUpTo: bigint;
  /** The newest version that has been in the copy. A reply can bring it before the watch does. */
  knownUpTo: bigint;
  /** UIDs known to be gone before the watch has said so. */
  gone: Set<string>;
}

/** How new a copy is, by the path of each watch, in a form that another process can compare with its own. */
export type Position = Record<string, { version: string; gone: string[] }>;

/** A watched copy of a resource's objects. It can be told of writes, and never goes back to an older version. */
export class Informer<T extends StoredObject> {
  readonly resource: Resource<T>;
  readonly #api: Api;
  readonly #parts: Part[];
  readonly #isSplit: boolean;
  readonly #objects = new Map<string, T>();
  readonly #listeners = new Set<Listener<T>>();

  constructor(api: Api, resource: Resource<T>, options: WatchOptions = {}) {
    this.#api = api;
    this.resource = resource;
    this.#parts = api.split(resource, options).map((each) => {
      return { path: pathOf(resource, each), options: each, watchedUpTo: 0n, knownUpTo: 0n, gone: new Set() };
    });
    this.#isSplit = this.#parts[0]?.options !== options;
  }

  /** Resolves once the first listing is in. What an `earlier` informer of the same objects holds serves as one. */
  async start(signal: AbortSignal, failed: (error: unknown) => void, earlier?: Informer<T>): Promise<void> {
    const started = this.#parts.map((part, index) => {
      const listing = earlier && earlier.#listingOf(earlier.#parts[index]);
      if (listing) this.#replaceAll(listing, part);
      return this.#watch(part, signal, failed, listing?.resourceVersion);
    });
    await Promise.all(started);
  }

  get position(): Position {
    const entries = this.#parts.map(({ path, watchedUpTo, knownUpTo, gone }) => {
      return [path, { version: String(knownUpTo > watchedUpTo ? knownUpTo : watchedUpTo), gone: [...gone] }];
    });
    return Object.fromEntries(entries);
  }

  /** Whether the watches have brought all that another informer of the same objects knew. */
  hasReached(position: Position): boolean {
    const present = new Set(this.#objects.values().map(({ metadata }) => metadata.uid));
    return this.#parts.every(({ path, watchedUpTo }) => {
      const wanted = position[path];
      return wanted && watchedUpTo >= BigInt(wanted.version) && !wanted.gone.some((uid) => present.has(uid));
    });
  }

  get(key: ObjectKey | string): T | undefined {
    return this.#objects.get(typeof key === "string" ? key : keyOf(key));
  }

  all(): T[] {
    return [...this.#objects.values()];
  }

  subscribe(listener: Listener<T>): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Takes in the reply to a write, so that the next read sees it however far the watch lags. */
  note(object: T): void {
    const { metadata } = object;
    // The reply to the write that removes the last finalizer is the object's last trace.
    if (metadata.deletionTimestamp && !metadata.finalizers?.length && !metadata.deletionGracePeriodSeconds) {
      this.forget(object);
      return;
    }
    const part = this.#partOf(object);
    if (part && versionOf(object) > part.watchedUpTo) this.#put(object, part);
  }

  forget(object: T): void {
    if (this.#remove(object)) this.#partOf(object)?.gone.add(object.metadata.uid);
  }

  /** Asks the API server, for when absence or a conflict must not be taken from the copy. */
  async refresh(key: ObjectKey): Promise<T | undefined> {
    const known = this.get(key);
    const object = await this.#api.get(this.resource, key);
    if (object) this.note(object);
    else if (known) this.forget(known);
    return object;
  }

  #watch(part: Part, signal: AbortSignal, failed: (error: unknown) => void, resourceVersion?: string): Promise<void> {
    return new Promise((resolve, reject) => {
      const handlers = {
        listed: (listing: Listing<T>): void => {
          this.#replaceAll(listing, part);
          resolve();
        },
        changed: (object: T): void => {
          this.note(object);
          part.watchedUpTo = versionOf(object);
        },
        deleted: (object: T): void => {
          this.#remove(object);
          part.gone.delete(object.metadata.uid);
          part.watchedUpTo = versionOf(object);
        },
        failed: (error: unknown): void => {
          failed(error);
          // One namespace's admin can remove our RoleBinding, and must not hold up the others.
          if (this.#isSplit && isApiError(error, 403)) resolve();
        },
      };
      if (resourceVersion) resolve();
      const options = { ...part.options, ...(resourceVersion && { resourceVersion }) };
      watch(this.#api, this.resource, options, handlers, signal).then(resolve, reject);
    });
  }

  /** Nothing for a part that could not be listed. */
  #listingOf(part: Part | undefined): Listing<T> | undefined {
    if (!part?.watchedUpTo) return undefined;
    const items = this.all().filter((object) => this.#partOf(object) === part);
    return { items, resourceVersion: String(part.watchedUpTo) };
  }

  #partOf({ metadata }: T): Part | undefined {
    return this.#parts.find(({ options }) => !this.#isSplit || options.namespace === metadata.namespace);
  }

  #put(object: T, part: Part): void {
    const previous = this.get(object.metadata);
    if (part.gone.has(object.metadata.uid) || (previous && versionOf(previous) >= versionOf(object))) return;
    // Most of an object's size, and a replace without them leaves them as they are.
    delete (object.metadata as { managedFields?: unknown }).managedFields;
    this.#objects.set(keyOf(object.metadata), object);
    if (versionOf(object) > part.knownUpTo) part.knownUpTo = versionOf(object);
    for (const listener of this.#listeners) listener(object, previous);
  }

  #remove({ metadata }: T): boolean {
    const previous = this.get(metadata);
    if (previous?.metadata.uid !== metadata.uid) return false;
    this.#objects.delete(keyOf(metadata));
    for (const listener of this.#listeners) listener(undefined, previous);
    return true;
  }

  #replaceAll({ items, resourceVersion }: Listing<T>, part: Part): void {
    const listedAt = BigInt(resourceVersion);
    const listed = new Set(items.map(({ metadata }) => metadata.uid));
    const wentBack = listedAt < part.watchedUpTo;
    for (const known of this.all()) {
      if (this.#partOf(known) !== part) continue;
      if (wentBack || (!listed.has(known.metadata.uid) && versionOf(known) <= listedAt)) this.#remove(known);
    }
    for (const uid of part.gone) if (wentBack || !listed.has(uid)) part.gone.delete(uid);
    for (const object of items) this.#put(object, part);
    part.watchedUpTo = listedAt;
  }
}
