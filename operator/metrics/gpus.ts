import { Counter, type Registry } from "prom-client";
import type { Instance, InstanceSpec } from "../../crds/instance.ts";
import { plan } from "../../providers/gpu-vm/site.ts";
import type { Operator } from "../operator.ts";
import { admitting, follow, type Labels, other } from "./series.ts";

const mostAttributionsPerNamespace = 100;

function gpusOf({ provider, placement, environment }: InstanceSpec): number {
  if (provider === "gpuVm") return plan.safeParse(placement?.details).data?.size.gpus ?? 0;
  // Kubernetes takes a device only as a limit, under its vendor's name, such as nvidia.com/gpu.
  return Object.entries(environment.provider?.repoCopy?.resources?.limits ?? {})
    .filter(([name]) => name.endsWith("/gpu"))
    .reduce((sum, [, amount]) => sum + (Number(amount) || 0), 0);
}

function labelFor(attributionKey: string): string {
  return `attribution_${attributionKey.replaceAll(/\W/g, "_")}`;
}

/** Counts the time for which running instances hold GPUs, labelled with these keys of their attribution. */
export function observeGpus(registry: Registry, { instances }: Pick<Operator, "instances">, keys: string[]): void {
  const running = new Map<string, { record: InstanceSpec; gpus: number; countedTo: number }>();
  const admitsIn = new Map<string, (key: string) => boolean>();
  const collect = (): void => running.keys().forEach(accrue);
  const ofEnvironments = new Counter({
    name: "envop_gpu_seconds_total",
    help: "GPU time of running environments.",
    labelNames: ["tenant", ...new Set(keys.map(labelFor))],
    registers: [registry],
    collect,
  });
  const ofSpares = new Counter({
    name: "envop_pool_gpu_seconds_total",
    help: "GPU time of ready spares.",
    labelNames: ["tenant"],
    registers: [registry],
    collect,
  });

  function attributionOf({ owner, environment }: InstanceSpec): Labels {
    const admits = admitsIn.getOrInsertComputed(owner.namespace, () => admitting(mostAttributionsPerNamespace));
    const attribution = new Map(Object.entries(environment.attribution ?? {}));
    const isAdmitted = admits(keys.map((key) => attribution.get(key)).join());
    return Object.fromEntries(keys.map((key) => [labelFor(key), isAdmitted ? (attribution.get(key) ?? "") : other]));
  }

  function accrue(name: string): void {
    const entry = running.get(name);
    if (!entry) return;
    const { record, gpus, countedTo } = entry;
    entry.countedTo = performance.now();
    const seconds = (gpus * (entry.countedTo - countedTo)) / 1000;
    const tenant = record.owner.namespace;
    if (record.spare) ofSpares.inc({ tenant }, seconds);
    else ofEnvironments.inc({ tenant, ...attributionOf(record) }, seconds);
  }

  function see(current: Instance | undefined, previous: Instance | undefined): void {
    const name = (current ?? previous)?.metadata.name ?? "";
    accrue(name);
    running.delete(name);
    const gpus = current?.spec.life.stage === "Running" ? gpusOf(current.spec) : 0;
    if (current && gpus > 0) running.set(name, { record: current.spec, gpus, countedTo: performance.now() });
  }
  follow(instances, see);
}
