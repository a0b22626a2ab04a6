// A record older than the last leader's writes could start work that is no longer wanted. So a standby's caches are
// used only once they have reached the position that the leader left in the Lease.
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import * as z from "zod";
import { messageOf } from "../base/errors.ts";
import type { Environment } from "../crds/environment.ts";
import type { Instance } from "../crds/instance.ts";
import type { Api } from "../kube/api.ts";
import { Informer, type Position } from "../kube/informer.ts";
import { environments, instances } from "../kube/resources.ts";

/** Those that take seconds to list when there are thousands. */
export interface LargeCaches {
  environments: Informer<Environment>;
  instances: Informer<Instance>;
}

/** A new leader may be listing, and a second listing would slow it. */
const headStartMs = 4000;
const catchUpMs = 500;
const positions = z.record(z.string(), z.object({ version: z.string().regex(/^\d+$/), gone: z.array(z.string()) }));

/** For a leader that has stopped its work. */
export function handoverNote(caches: LargeCaches): string {
  return JSON.stringify({ ...caches.environments.position, ...caches.instances.position });
}

function positionIn(note: string): Position | undefined {
  try {
    return positions.parse(JSON.parse(note));
  } catch {
    return undefined;
  }
}

/** Keeps the large caches filled while another replica leads. */
export class Standby {
  readonly #log: Logger;
  readonly #over = new AbortController();
  #caches: LargeCaches | undefined;
  #filled: Promise<unknown> | undefined;

  constructor(api: Api, log: Logger) {
    this.#log = log;
    const options = { mayBeStale: true };
    this.#caches = {
      environments: new Informer(api, environments, options),
      instances: new Informer(api, instances, options),
    };
  }

  /** Resolves once they are filled, or to false if the standby ends first. It may be called again. */
  async start(leaderAgeMs: number): Promise<boolean> {
    await sleep(Math.max(headStartMs - leaderAgeMs, 0));
    await this.#fill();
    return !this.#over.signal.aborted;
  }

  /** Resolves to the caches if they are as new as `note` says, or soon become so. */
  async end(note: string): Promise<LargeCaches | undefined> {
    const position = positionIn(note);
    // With no time as a standby, this is still the quicker listing.
    if (position) await this.#fill();
    const isCurrent = position !== undefined && (await this.#reach(position));
    this.#over.abort();
    const caches = isCurrent ? this.#caches : undefined;
    // Kept, they would hold a second copy of every object for good.
    this.#caches = undefined;
    return caches;
  }

  #fill(): Promise<unknown> {
    const failed = (error: unknown): void => this.#log.warn(`a watch broke and will be resumed: ${messageOf(error)}`);
    return (this.#filled ??= Promise.all(this.#each().map((cache) => cache.start(this.#over.signal, failed))));
  }

  async #reach(position: Position): Promise<boolean> {
    for (const end = performance.now() + catchUpMs; performance.now() < end; await sleep(20)) {
      if (this.#each().every((cache) => cache.hasReached(position))) return true;
    }
    return false;
  }

  #each(): LargeCaches[keyof LargeCaches][] {
    return Object.values(this.#caches ?? {});
  }
}
