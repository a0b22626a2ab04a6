import type { Logger } from "pino";
import { messageOf } from "../../base/errors.ts";
import { same } from "../../base/same.ts";
import type { Environment } from "../../crds/environment.ts";
import type { Instance } from "../../crds/instance.ts";
import { finalizer, instanceKey, requestKey } from "../../crds/names.ts";
import type { Template } from "../../crds/template.ts";
import { isApiError } from "../../kube/connection.ts";
import type { Informer } from "../../kube/informer.ts";
import { Queue } from "../../kube/queue.ts";
import { keyOf } from "../../kube/resources.ts";
import { allowsWork, decide } from "./decide.ts";
import { perform, type Store } from "./effects.ts";
import type { InstanceIndex } from "./instance-index.ts";
import type { Jobs } from "./jobs.ts";
import type { Monitor } from "./monitor.ts";
import type { Rush } from "./rush.ts";
import { copyOf } from "./template.ts";
import type { Policy, World } from "./world.ts";

/** After this many writes in a row, other keys get their turn. */
const mostActions = 12;

/** Takes spares for Environments, beside the reconcile loop. */
export interface Claimer {
  stateOf(environment: Environment): World["claim"];
  begin(environment: Environment): void;
  /** Called with the Environment's key when its try has ended. */
  changed: (key: string) => void;
}

export interface ReconcilerParts extends Store {
  templates: Informer<Template>;
  claims: Claimer;
  rush: Rush;
  index: InstanceIndex;
  jobs: Jobs;
  monitor: Monitor;
  policy: Policy;
  log: Logger;
}

type Pair = Pick<World, "environment" | "instance">;

/** An Environment's key has its namespace in it. A spare goes by its own name, which has none. */
function keyFor({ metadata, spec }: Instance): string {
  return spec.spare ? metadata.name : keyOf(spec.owner);
}

/** Decides and acts for one key at a time: an Environment with the instances that name it as owner, or a spare. */
export class Reconciler {
  readonly queue: Queue;
  readonly #parts: ReconcilerParts;
  /** By instance. */
  readonly #heardAt = new Map<string, number>();

  constructor(parts: ReconcilerParts) {
    const { environments, instances, templates, claims, jobs, monitor, index, log } = parts;
    this.#parts = parts;
    this.queue = new Queue({
      workers: 32,
      handle: (key) => this.#reconcile(key),
      failed: (key, error) => log.warn({ name: key }, `will try again: ${messageOf(error)}`),
      // After a restart, what was applied meanwhile comes before the thousands that are at rest.
      canWait(key) {
        const { metadata, status } = environments.get(key) ?? {};
        return status?.observedGeneration === metadata?.generation;
      },
    });

    environments.subscribe((current, previous) => {
      for (const environment of [current, previous]) if (environment) this.queue.add(keyOf(environment.metadata));
      const instance = current && previous && heartbeatOf(current) !== heartbeatOf(previous) && index.ownedBy(current);
      if (!instance) return;
      this.#heardAt.set(instance.metadata.name, Date.now());
      monitor.summarizeSoon(instance.metadata.name);
    });
    instances.subscribe((current, previous) => {
      for (const instance of [current, previous]) if (instance) this.queue.add(keyFor(instance));
      if (current || !previous) return;
      jobs.drop(previous.metadata.name);
      this.#heardAt.delete(previous.metadata.name);
    });
    const wake = (name: string): void => {
      const instance = instances.get(name);
      if (instance) this.queue.add(keyFor(instance));
    };
    templates.subscribe((current, previous) => {
      if (!current || same(copyOf(current), previous && copyOf(previous))) return;
      const { namespace, name } = current.metadata;
      for (const { metadata, spec, status } of environments.all()) {
        if (spec.templateName === name && metadata.namespace === namespace && !status?.firstReadyAt)
          this.queue.add(keyOf(metadata));
      }
    });
    claims.changed = (key) => this.queue.add(key);
    jobs.onChange(wake);
    monitor.onChange(wake);
  }

  async #reconcile(key: string): Promise<number> {
    const { environments, instances, index } = this.#parts;
    let againAt = await this.#settle(async () => {
      if (!key.includes("/")) return { instance: instances.get(key)?.spec.spare && instances.get(key) };
      const environment = environments.get(key);
      return { environment, instance: environment && (await this.#instanceOf(environment)) };
    });
    for (const { metadata } of index.naming(key)) {
      const orphanAt = await this.#settle(async () => ({
        instance: await this.#ifOrphaned(instances.get(metadata.name)),
      }));
      againAt = Math.min(againAt, orphanAt);
    }
    return againAt;
  }

  async #settle(read: () => Promise<Pair>): Promise<number> {
    const { jobs, monitor, policy, environments, instances, claims, rush } = this.#parts;
    for (let actions = 0; actions < mostActions; actions++) {
      const { environment, instance } = await read();
      const seen = instance && {
        work: jobs.workOf(instance),
        sighting: monitor.sightingOf(instance),
        heardAt: this.#heardAt.get(instance.metadata.name),
      };
      const world = { environment, instance, ...seen, ...this.#poolOf(environment), now: Date.now(), policy };
      const action = decide(world);
      if (instance && allowsWork(world, action)) jobs.follow(instance);
      if (action.do === "rest") return action.until;
      try {
        if (action.do === "claim") claims.begin(action.environment);
        else if (action.do === "publish" && instance?.spec.life.unheld)
          await rush.during(() => perform(action, this.#parts));
        else await perform(action, this.#parts);
      } catch (error) {
        if (!isApiError(error, 404, 409) || actions === mostActions - 1) throw error;
        if (environment) await environments.refresh(environment.metadata);
        if (instance) await instances.refresh(instance.metadata);
      }
    }
    return Date.now();
  }

  #poolOf(environment: Environment | undefined): Pick<World, "template" | "claim" | "lastClaimAt"> {
    const { templates, claims, rush } = this.#parts;
    const name = environment?.spec.templateName;
    if (!name) return {};
    const template = templates.get({ namespace: environment.metadata.namespace, name });
    return { template, claim: claims.stateOf(environment), lastClaimAt: rush.lastClaimAt };
  }

  async #instanceOf(environment: Environment): Promise<Instance | undefined> {
    const { instances, index } = this.#parts;
    const { annotations, finalizers, uid } = environment.metadata;
    const name = annotations?.[instanceKey];
    const known = index.ownedBy(environment) ?? (name ? instances.get(name) : undefined);
    const isOver = environment.status?.phase === "Destroyed" && !finalizers?.includes(finalizer);
    if (known?.spec.owner.uid === uid || isOver || !name || !/^[a-z0-9-]{1,63}$/.test(name)) return known;
    // A write of ours whose reply was lost may have made it, or made it this Environment's.
    return instances.refresh({ name });
  }

  async #ifOrphaned(instance: Instance | undefined): Promise<Instance | undefined> {
    if (!instance) return undefined;
    const { environments, index } = this.#parts;
    const { owner, life } = instance.spec;
    const isOwner = (environment?: Environment): boolean =>
      environment?.metadata.uid === owner.uid &&
      (!life.unheld || index.ownedBy(environment)?.metadata.name === instance.metadata.name);
    if (isOwner(environments.get(owner))) return undefined;
    return life.orphaned || !isOwner(await environments.refresh(owner)) ? instance : undefined;
  }
}

function heartbeatOf({ metadata }: Environment): string | undefined {
  return metadata.annotations?.[requestKey("heartbeat")];
}
