import type { Logger } from "pino";
import { messageOf } from "../../base/errors.ts";
import type { Reason } from "../../base/reasons.ts";
import { same } from "../../base/same.ts";
import type { Instance, InstanceSpec } from "../../crds/instance.ts";
import type { Template } from "../../crds/template.ts";
import { isApiError } from "../../kube/connection.ts";
import type { Informer } from "../../kube/informer.ts";
import { Queue } from "../../kube/queue.ts";
import { keyOf, templates as templateResource } from "../../kube/resources.ts";
import { perform, type Store, storeRecord } from "../lifecycle/effects.ts";
import type { Jobs } from "../lifecycle/jobs.ts";
import { briefPatience, type Patience, type Rush, waitsUntil } from "../lifecycle/rush.ts";
import { begin, close, isEnding, isProvisioning } from "../lifecycle/stages.ts";
import { type Plan, planFor, type Pool, wantedBy } from "./plan.ts";
import { newSpareName, spareRecord } from "./records.ts";
import type { Spares } from "./spares.ts";
import { templateStatusOf } from "./status.ts";
import type { Tips } from "./tips.ts";

/** Starting a machine costs far more than a claim, so a refill lets a burst of them end first. */
const refillPatience: Patience = { quietMs: 300, mostMs: 3000 };
/** What holds up a spare, and how its machine and back end are, is looked at this often. */
const pollMs = { busy: 2000, atRest: 30_000 };
const lackOfRoom = new Set<Reason | undefined>(["QuotaExceeded", "NoCapacity", "Unschedulable"]);

export interface PoolParts extends Store {
  templates: Informer<Template>;
  spares: Spares;
  tips: Tips;
  jobs: Jobs;
  rush: Rush;
  installation: string;
  log: Logger;
}

function templateKeyOfColdStart(instance: Instance | undefined): string | undefined {
  if (!instance) return undefined;
  const { spare, template, owner, life } = instance.spec;
  return !spare && template && !life.firstReadyAt && isProvisioning(life)
    ? keyOf({ namespace: owner.namespace, name: template.name })
    : undefined;
}

/** Keeps each template's pool full and current, and writes its status. A spare's own life is the reconciler's. */
export class PoolController {
  readonly queue: Queue;
  readonly #parts: PoolParts;
  readonly #coldStarts = new Map<string, number>();
  /** Since when each pool has been giving way to claims. */
  readonly #yieldingSince = new Map<string, number>();

  constructor(parts: PoolParts) {
    const { templates, instances, spares, tips, log } = parts;
    this.#parts = parts;
    this.queue = new Queue({
      workers: 8,
      handle: (key) => this.#reconcile(key),
      failed: (key, error) =>
        log.warn({ kind: templateResource.kind, name: key }, `will try again: ${messageOf(error)}`),
    });
    spares.changed = tips.changed = (key) => this.queue.add(key);
    templates.subscribe((current, previous) => {
      const template = current ?? previous;
      if (template) this.queue.add(keyOf(template.metadata));
    });
    instances.subscribe((current, previous) => {
      this.#countColdStart(templateKeyOfColdStart(current), 1);
      this.#countColdStart(templateKeyOfColdStart(previous), -1);
    });
  }

  #countColdStart(key: string | undefined, change: number): void {
    if (!key) return;
    const count = (this.#coldStarts.get(key) ?? 0) + change;
    if (count > 0) this.#coldStarts.set(key, count);
    else if (this.#coldStarts.delete(key)) this.queue.add(key);
  }

  async #reconcile(key: string): Promise<number | undefined> {
    const { templates, spares, tips, rush } = this.#parts;
    const since = this.#yieldingSince.getOrInsert(key, Date.now());
    const statusAt = waitsUntil(rush.lastClaimAt, since, briefPatience);
    if (Date.now() < statusAt) return statusAt;
    const actAt = waitsUntil(rush.lastClaimAt, since, refillPatience);
    const mayAct = Date.now() >= actAt;
    if (mayAct) this.#yieldingSince.delete(key);

    const template = templates.get(key);
    if (!template || wantedBy(template) === 0) tips.forget(key);
    if (!template) return mayAct ? this.#empty(key) : actAt;
    const { tip, dueAt } = wantedBy(template) > 0 ? tips.follow(template) : { tip: { known: false }, dueAt: Infinity };
    const read = (): Pool => ({
      template,
      spares: spares.of(key),
      isReserved: (spare) => spares.isReserved(spare),
      isSpoilt: (spare) => spares.isSpoilt(spare),
      lacksRoom: (spare) => lackOfRoom.has(this.#parts.jobs.workOf(spare)?.waiting?.reason),
      tip,
      coldStarts: this.#coldStarts.get(key) ?? 0,
      now: Date.now(),
    });
    const plan = planFor(read());
    if (mayAct) await this.#carryOut(plan, template, tip.commit);
    const inspectAt = mayAct ? spares.inspect(key) : actAt;
    const pool = read();
    await this.#publish(pool, planFor(pool));
    const isBusy = pool.spares.some(({ spec }) => spec.life.stage !== "Running");
    const pollAt = pool.spares.length > 0 ? Date.now() + (isBusy ? pollMs.busy : pollMs.atRest) : Infinity;
    const retryAt = Math.max(plan.failing?.retryAt ?? Infinity, actAt);
    return Math.min(dueAt, inspectAt, pollAt, retryAt);
  }

  async #empty(key: string): Promise<undefined> {
    const { spares, templates } = this.#parts;
    const left = spares.of(key).filter((spare) => !isEnding(spare.spec.life) && !spares.isReserved(spare));
    if (left[0] && !(await templates.refresh(left[0].spec.owner)))
      await Promise.all(left.map((spare) => this.#discard(spare)));
  }

  async #carryOut({ discard, retry, make }: Plan, template: Template, commit: string | undefined): Promise<void> {
    const { installation, instances } = this.#parts;
    const create = async (name: string): Promise<void> => {
      const record = spareRecord(template, commit, installation, Date.now());
      await perform({ do: "create", name, record }, this.#parts).catch(async (error: unknown) => {
        // If only the reply was lost, the next count must include it.
        await instances.refresh({ name });
        throw error;
      });
    };
    const results = await Promise.allSettled([
      ...discard.map((spare) => this.#discard(spare)),
      ...retry.map((spare) => this.#store(spare, retried(spare.spec))),
      ...Array.from({ length: make }, () => create(newSpareName(template))),
    ]);
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  #discard(spare: Instance): Promise<void> {
    this.#parts.spares.withdraw(spare);
    return this.#store(spare, close(spare.spec, "Retired", Date.now()));
  }

  /** The write is checked against the version that was a spare, so it never reaches one that has been taken. */
  async #store(spare: Instance, record: InstanceSpec): Promise<void> {
    await storeRecord(spare, record, this.#parts).catch(async (error: unknown) => {
      if (!isApiError(error, 404, 409)) throw error;
      await this.#parts.instances.refresh(spare.metadata);
    });
  }

  async #publish(pool: Pool, plan: Plan): Promise<void> {
    const { api, templates, spares, jobs, recorder } = this.#parts;
    const { template, tip } = pool;
    const ready = [...spares.takeable(template, tip.commit)].map(({ instance }) => instance);
    const waiting = pool.spares.map((spare) => jobs.workOf(spare)?.waiting ?? spares.troubleWith(spare)).find(Boolean);
    const status = templateStatusOf(pool, plan, { ready, waiting });
    if (same(status, template.status)) return;
    try {
      templates.note(await api.replace(templateResource, { ...template, status }, "/status"));
    } catch (error) {
      if (!isApiError(error, 404, 409)) throw error;
      await templates.refresh(template.metadata);
      return;
    }
    const stalled = status.conditions?.find(({ type }) => type === "Stalled");
    if (stalled && stalled.reason !== template.status?.conditions?.[0]?.reason)
      recorder.record(templateResource, template, {
        type: "Warning",
        reason: stalled.reason,
        message: stalled.message,
      });
  }
}

function retried(record: InstanceSpec): InstanceSpec {
  const { spare, life } = record;
  return begin(
    { ...record, spare: spare && { ...spare, failures: spare.failures + 1, lastFailure: life.failure } },
    Date.now(),
  );
}
