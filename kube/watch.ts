import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { backoff } from "../base/time.ts";
import type { StoredObject } from "../crds/object.ts";
import { type Api, type Listing, type ListOptions, queryPath } from "./api.ts";
import { ApiError, type ApiStatus, isApiError, isNamespaceGone } from "./connection.ts";
import type { Resource } from "./resources.ts";

export interface WatchHandlers<T> {
  /** Everything that exists, at the start and whenever history was lost. */
  listed(listing: Listing<T>): void;
  changed(object: T): void;
  deleted(object: T): void;
  /** The watch goes on after this, unless it throws. */
  failed(error: unknown): void;
}

export interface WatchOptions extends ListOptions {
  /**
   * The server is asked to end each watch after this long. One that outlasts it by a third is dead, whatever its
   * socket says, so this bounds how late a change can be seen.
   */
  roundSeconds?: number;
  /** Start from this version, with no listing. */
  resourceVersion?: string;
}

type WatchEvent<T> =
  | { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: T }
  | { type: "ERROR"; object: ApiStatus & { code: number } };

/** Reports a resource's objects and every change to them until `signal` aborts, through errors, 410s and silence. */
export async function watch<T extends StoredObject>(
  api: Api,
  resource: Resource<T>,
  { roundSeconds = 30, resourceVersion, mayBeStale, ...selector }: WatchOptions,
  handlers: WatchHandlers<T>,
  signal: AbortSignal,
): Promise<void> {
  async function round(from: string): Promise<void> {
    const parameters = { watch: "1", allowWatchBookmarks: "true", timeoutSeconds: String(roundSeconds) };
    const path = queryPath(resource, selector, { ...parameters, resourceVersion: from });
    const stop = new AbortController();
    const overdue = setTimeout(() => stop.abort(), (roundSeconds * 4000) / 3);
    try {
      const input = await api.connection.stream(path, AbortSignal.any([signal, stop.signal]));
      // Once the loop has been left, ending the request is an error that nothing else listens for.
      for await (const line of createInterface({ input }).on("error", () => {})) {
        const event = JSON.parse(line) as WatchEvent<T>;
        if (event.type === "ERROR") throw new ApiError(event.object.code, event.object);
        resourceVersion = event.object.metadata.resourceVersion;
        if (event.type === "DELETED") handlers.deleted(event.object);
        else if (event.type !== "BOOKMARK") handlers.changed(event.object);
      }
    } catch (error) {
      throw stop.signal.aborted ? new Error(`the API server went silent on a watch of ${resource.plural}`) : error;
    } finally {
      clearTimeout(overdue);
      stop.abort();
    }
  }

  for (let failures = 0; !signal.aborted;) {
    const began = Date.now();
    try {
      if (resourceVersion === undefined) {
        // Only the first try: a later listing must not go back, and a cache's comes whole, however long that takes.
        const listing = await api.list(resource, { ...selector, mayBeStale }).finally(() => (mayBeStale = false));
        if (signal.aborted) return;
        resourceVersion = listing.resourceVersion;
        handlers.listed(listing);
      }
      await round(resourceVersion);
    } catch (error) {
      if (signal.aborted) return;
      // 410: our version is too old. 504: it is newer than the server's, as after etcd is restored.
      // 403: our rights may have gone with the namespace, which a listing will tell.
      if (isApiError(error, 403, 410, 504)) resourceVersion = undefined;
      if (isNamespaceGone(error)) handlers.listed({ items: [], resourceVersion: "0" });
      else if (!isApiError(error, 410)) handlers.failed(error);
    }
    // A round that ends at once, even cleanly, must not become a busy loop.
    failures = Date.now() - began < 1000 ? failures + 1 : 0;
    if (failures > 0) await sleep(backoff(failures, 100, 5000), undefined, { signal }).catch(() => {});
  }
}
