import { onAbort } from "../base/abort.ts";
import type { Environment } from "../crds/environment.ts";
import type { Api } from "../kube/api.ts";
import { isApiError } from "../kube/connection.ts";
import { environments } from "../kube/resources.ts";
import { watch, type WatchHandlers } from "../kube/watch.ts";

/** Takes a version of the object, or nothing if there is none. */
type See = (environment: Environment | undefined, isDeleted?: boolean) => void;

interface Follower {
  see: See;
  fail: (error: unknown) => void;
}

interface FeedFollower extends Follower {
  /** Goes on with a watch of its own. */
  alone: () => void;
}

/** A feed remembers all that it has seen, so it takes new followers only for so long. */
export const feedOpenMs = 30_000;

/**
 * Gives `isDone` each version of one Environment until it accepts one. With `from`, the watch starts at that version,
 * and nothing is read first.
 */
export function watchOne(
  api: Api,
  key: { namespace: string; name: string },
  from: Environment | undefined,
  signal: AbortSignal | undefined,
  isDone: (environment: Environment | undefined, isDeleted: boolean) => boolean,
): Promise<void> {
  const over = new AbortController();
  const stop = signal ? AbortSignal.any([signal, over.signal]) : over.signal;
  return new Promise<void>((resolve, reject) => {
    onAbort(stop, () => reject(stop.reason));
    const fail = (error: unknown): void => over.abort(error);
    const see: See = (environment, isDeleted = false) => {
      try {
        if (stop.aborted || !isDone(environment, isDeleted)) return;
        resolve();
        over.abort();
      } catch (error) {
        fail(error);
      }
    };
    const alone = (resourceVersion?: string): void => {
      const options = { namespace: key.namespace, fieldSelector: `metadata.name=${key.name}`, resourceVersion };
      const handlers = handlersFor({ see, fail }, (items) => see(items[0]));
      watch(api, environments, options, handlers, stop).catch(fail);
    };
    if (from) see(from);
    if (stop.aborted) return;
    if (!from || from.status?.phase) return alone(from?.metadata.resourceVersion);
    Feed.since(api, from).follow(from.metadata.uid, { see, fail, alone }, stop);
  });
}

function handlersFor({ see, fail }: Follower, listed: (items: Environment[]) => void): WatchHandlers<Environment> {
  return {
    listed: ({ items }) => listed(items),
    changed: (environment) => see(environment),
    deleted: (environment) => see(environment, true),
    failed: (error) => {
      if (isApiError(error, 400, 401, 403, 404)) fail(error);
    },
  };
}

const feeds = new WeakMap<Api, Map<string, Feed>>();

/** One watch of a namespace for all that has just been created in it: a connection for each would cost more than a claim. */
class Feed {
  readonly #from: number;
  readonly #openUntil = performance.now() + feedOpenMs;
  readonly #over = new AbortController();
  readonly #seen = new Map<string, Parameters<See>>();
  readonly #followers = new Map<FeedFollower, string>();

  private constructor(api: Api, { metadata: { namespace, resourceVersion } }: Environment) {
    this.#from = Number(resourceVersion);
    const see: See = (environment, isDeleted) => {
      const uid = environment?.metadata.uid ?? "";
      this.#seen.set(uid, [environment, isDeleted]);
      for (const [follower, wanted] of this.#followers) if (wanted === uid) follower.see(environment, isDeleted);
    };
    const fail = (error: unknown): void => this.#end((follower) => follower.fail(error));
    // A listing means that history was lost, and says nothing of an object that is newer than it.
    const handlers = handlersFor({ see, fail }, () => this.#end((follower) => follower.alone()));
    watch(api, environments, { namespace, resourceVersion }, handlers, this.#over.signal).catch(fail);
  }

  /** One that has every change since `created`. */
  static since(api: Api, created: Environment): Feed {
    const { namespace, resourceVersion } = created.metadata;
    const byNamespace = feeds.getOrInsertComputed(api, () => new Map());
    const known = byNamespace.get(namespace);
    if (known && known.#from <= Number(resourceVersion) && performance.now() < known.#openUntil) return known;
    const feed = new Feed(api, created);
    byNamespace.set(namespace, feed);
    onAbort(feed.#over.signal, () => byNamespace.get(namespace) === feed && byNamespace.delete(namespace));
    return feed;
  }

  follow(uid: string, follower: FeedFollower, until: AbortSignal): void {
    this.#followers.set(follower, uid);
    onAbort(until, () => {
      this.#followers.delete(follower);
      if (this.#followers.size === 0) this.#over.abort();
    });
    const seen = this.#seen.get(uid);
    if (seen) follower.see(...seen);
  }

  #end(tell: (follower: FeedFollower) => void): void {
    this.#over.abort();
    for (const follower of this.#followers.keys()) tell(follower);
  }
}
