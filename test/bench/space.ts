import { randomBytes } from "node:crypto";
import type { Draft, StoredObject } from "../../crds/object.ts";
import { type Api, type Listing, queryPath } from "../../kube/api.ts";
import { ignoring } from "../../kube/connection.ts";
import { claims, environments, pathOf, pods, type Resource, templates } from "../../kube/resources.ts";
import { peerKinds } from "./peer-kinds.ts";
import { type Obstacle, unfinishedWork, waitForQuietCpu, waitWhile } from "./settle.ts";
import { Watched } from "./watched.ts";

export const namespace = "envop-bench";

/** Owners come before what they would make again. */
const owners: Resource<StoredObject>[] = [
  peerKinds.claims,
  peerKinds.templates,
  peerKinds.sandboxes,
  templates,
  environments,
];

export function newName(prefix: string): string {
  return `${prefix}-${randomBytes(4).toString("hex")}`;
}

/** The benchmark's namespace, for the length of one row, which finds it empty and leaves it so. */
export class Space {
  readonly api: Api;
  readonly signal: AbortSignal;
  /** Each says why a pool is not full, or nothing. */
  readonly pools = new Set<Obstacle>();
  busyStarts = 0;
  readonly #over = new AbortController();

  private constructor(api: Api, signal: AbortSignal) {
    this.api = api;
    this.signal = AbortSignal.any([signal, this.#over.signal]);
  }

  static async open(api: Api, signal: AbortSignal): Promise<Space> {
    const space = new Space(api, signal);
    await space.empty();
    return space;
  }

  /** A watch costs the machine something, so a row starts only those that it times by. */
  watch<T extends StoredObject>(resource: Resource<T>, { clusterWide = false } = {}): Promise<Watched<T>> {
    return Watched.start(this.api, resource, clusterWide ? undefined : namespace, this.signal);
  }

  create<T extends StoredObject>(resource: Resource<T>, name: string, body: Omit<Draft<T>, "metadata">): Promise<T> {
    return this.api.create(resource, { ...body, metadata: { namespace, name } } as Draft<T>);
  }

  /** Deletes one object, or with no name all of a kind. It does not wait. */
  async remove(resource: Resource<StoredObject>, name?: string): Promise<void> {
    const path = pathOf(resource, { namespace, name });
    await this.api.connection.request({ method: "DELETE", path }).catch(ignoring(404));
  }

  /** Waits until the pools are full and nothing is being made or removed. */
  async settle(): Promise<void> {
    await waitWhile([...this.pools, ...unfinishedWork(this.api, namespace)], this.signal);
    if (!(await waitForQuietCpu())) this.busyStarts++;
  }

  /** Settles, and then gives `work` a stopwatch that reads milliseconds. */
  async timed<T>(work: (elapsed: () => number) => Promise<T>): Promise<T> {
    await this.settle();
    const start = performance.now();
    return work(() => performance.now() - start);
  }

  /** Spares the machine a refill that nobody will use. */
  async removePools(): Promise<void> {
    this.pools.clear();
    await Promise.all([this.remove(templates), this.remove(peerKinds.pools)]);
  }

  async empty(): Promise<void> {
    await this.removePools();
    const remains = (resource: Resource<StoredObject>) => async (): Promise<string | undefined> => {
      // A page at a time: listing thousands again and again would take the CPU from their removal.
      const path = queryPath(resource, { namespace }, { limit: "200" });
      const page = this.api.connection.request<Listing<StoredObject>>({ method: "GET", path });
      const { items = [] } = (await page.catch(ignoring(404))) ?? {};
      // An environment that was not clean comes back as a kept one.
      const left = items.filter(({ metadata }) => !metadata.deletionTimestamp);
      await Promise.all(left.map(({ metadata }) => this.remove(resource, metadata.name)));
      return items.length > 0 ? `some ${resource.plural} remain` : undefined;
    };
    // An interrupt must not stop the cleaning up.
    await waitWhile([...owners, pods, claims].map(remains), new AbortController().signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#over.abort(new Error("the row is over"));
    await this.empty();
  }
}
