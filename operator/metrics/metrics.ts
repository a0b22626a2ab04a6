import { collectDefaultMetrics, Counter, Gauge, Registry } from "prom-client";
import type { Operator } from "../operator.ts";
import { reportIn } from "../orphans/stored.ts";
import { observeEnvironments } from "./environments.ts";
import { observeGpus } from "./gpus.ts";
import { admitting, census, type Labels, other } from "./series.ts";

const mostPools = 500;

export type Observed = Omit<Operator, "stop">;

/** What a replica exports. A standby has only its process's figures, so sums over replicas count nothing twice. */
export class Metrics {
  readonly registry = new Registry();
  readonly #attributionKeys: string[];
  readonly #leader: Gauge;

  constructor(attributionKeys: string[]) {
    this.#attributionKeys = attributionKeys;
    const registers = [this.registry];
    this.#leader = new Gauge({ name: "envop_leader", help: "1 on the replica that is at work.", registers });
    // The default of 10 ms would keep an idle process awake.
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  observe(operator: Observed): void {
    this.#leader.set(1);
    observeEnvironments(this.registry, operator);
    observeGpus(this.registry, operator, this.#attributionKeys);
    observePools(this.registry, operator);
    observeQueue(this.registry, operator);
    observeOrphans(this.registry, operator);
  }
}

function observePools(registry: Registry, { templates }: Observed): void {
  const help = "Spares that a template asks for, has, and has ready.";
  const labelNames = ["tenant", "template", "state"];
  census(registry, { name: "envop_pool_spares", help, labelNames }, function* (): Generator<[Labels, number]> {
    const admits = admitting(mostPools);
    for (const { metadata, spec, status } of templates.all()) {
      if (!spec.warm && !status?.warm) continue;
      const pool = { tenant: metadata.namespace, template: admits(metadata.uid) ? metadata.name : other };
      yield [{ ...pool, state: "wanted" }, spec.warm ?? 0];
      yield [{ ...pool, state: "present" }, status?.warm ?? 0];
      yield [{ ...pool, state: "ready" }, status?.ready ?? 0];
    }
  });
}

function observeQueue(registry: Registry, { queue }: Observed): void {
  const help = "Names in the reconcile queue.";
  census(registry, { name: "envop_queue_keys", help, labelNames: ["state"] }, () =>
    (["waiting", "active", "retrying"] as const).map((state) => [{ state }, queue.load[state]]),
  );
  const reconciles = new Counter({
    name: "envop_reconciles_total",
    help: "Turns of the reconcile loop.",
    labelNames: ["result"],
    registers: [registry],
    collect() {
      reconciles.reset();
      reconciles.inc({ result: "ok" }, queue.load.handled);
      reconciles.inc({ result: "error" }, queue.load.failed);
    },
  });
}

function observeOrphans(registry: Registry, { instances, orphanReports }: Observed): void {
  const help = "Instances whose Environment or record has vanished.";
  census(registry, { name: "envop_orphans", help, labelNames: ["lacking"] }, () => {
    return [
      [{ lacking: "environment" }, instances.all().filter(({ spec }) => spec.life.orphaned).length],
      [{ lacking: "record" }, reportIn(orphanReports.all()[0])?.orphans.length ?? 0],
    ];
  });
}
