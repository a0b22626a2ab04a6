import { setTimeout as sleep } from "node:timers/promises";
import { parseDuration } from "../../base/time.ts";
import {
  type Orphan,
  type OrphanReport,
  type OrphanRequest,
  orphanReportName,
  orphanRequestKey,
} from "../../crds/orphans.ts";
import type { Api } from "../../kube/api.ts";
import { configMaps, instances } from "../../kube/resources.ts";
import type { Flags } from "./flags.ts";
import { say } from "./output.ts";
import { clientFor } from "./session.ts";

interface OrphanFlags extends Flags {
  delete?: string[];
}

/** Lists the resources that have no record, and the records that have no Environment. */
export async function orphans(flags: OrphanFlags): Promise<void> {
  const { api } = clientFor(flags);
  const doomed = flags.delete ?? [];
  const records = (await api.list(instances)).items.filter(({ spec }) => spec.life.orphaned);
  for (const { metadata } of records) if (doomed.includes(metadata.name)) await api.delete(instances, metadata);
  const report = await freshReport(
    api,
    flags,
    doomed.filter((name) => !records.some(({ metadata }) => metadata.name === name)),
  );

  const recorded = records.map(({ metadata, spec }): Orphan => {
    const state = doomed.includes(metadata.name) || metadata.deletionTimestamp ? "is being destroyed" : "vanished";
    return {
      instance: metadata.name,
      resources: [
        `Environment ${spec.owner.namespace}/${spec.owner.name} ${state}`,
        ...(spec.placement?.resources ?? []),
      ],
    };
  });
  const all = [...report.orphans, ...recorded];
  for (const { instance, resources } of all) say(`${instance}:\n  ${resources.join("\n  ")}`);
  if (all.length === 0) say("There are no orphans.");
  if (report.problems.length > 0) throw new Error(report.problems.join("\n  "));
}

async function freshReport(api: Api, flags: OrphanFlags, destroy: string[]): Promise<OrphanReport> {
  const key = { namespace: flags.operatorNamespace, name: orphanReportName };
  if (!(await api.get(configMaps, key)))
    throw new Error(`the operator is not in namespace ${key.namespace}; set --operator-namespace`);
  const id = crypto.randomUUID();
  await api.patch(configMaps, key, {
    metadata: { annotations: { [orphanRequestKey]: JSON.stringify({ id, destroy } satisfies OrphanRequest) } },
  });
  for (const end = Date.now() + parseDuration(flags.timeout); Date.now() < end; await sleep(200)) {
    const { data, metadata } = (await api.get(configMaps, key)) ?? {};
    if (data?.report?.includes(id)) return JSON.parse(data.report);
    if (!metadata?.annotations?.[orphanRequestKey]?.includes(id))
      throw new Error("somebody else asked for a sweep meanwhile; try again");
  }
  throw new Error(`the operator did not finish a sweep within ${flags.timeout}; look at its log`);
}
