import type { Logger } from "pino";
import { messageOf } from "../../base/errors.ts";
import { orphanReportName } from "../../crds/orphans.ts";
import { Informer } from "../../kube/informer.ts";
import { Queue } from "../../kube/queue.ts";
import { type ConfigMap, configMaps } from "../../kube/resources.ts";
import { reportIn, requestIn } from "./stored.ts";
import { sweep, type Sweep } from "./sweep.ts";

const sweepGapMs = 5 * 60_000;
/** A ConfigMap holds 1 MiB. The log has them all. */
const mostReported = 1000;

/** Sweeps at the start, every five minutes and when asked, and keeps the report current. */
export function reportOrphans(
  parts: Sweep,
  namespace: string,
  log: Logger,
): { reports: Informer<ConfigMap>; queue: Queue } {
  const { api } = parts;
  const key = { namespace, name: orphanReportName };
  const reports = new Informer(api, configMaps, { namespace, fieldSelector: `metadata.name=${orphanReportName}` });

  async function handle(): Promise<number> {
    const stored = reports.get(key);
    const request = requestIn(stored);
    const isAnswered = request?.id === reportIn(stored)?.answers;
    const { orphans, problems } = await sweep(parts, isAnswered ? [] : request?.destroy);
    for (const orphan of orphans) log.warn(orphan, "this bears our mark and has no owner; see kubectl env orphans");
    for (const problem of problems) log.warn(problem);

    const data = {
      report: JSON.stringify({
        answers: request?.id,
        orphans: orphans.slice(0, mostReported),
        problems: problems.slice(0, 100),
      }),
    };
    if (stored?.data?.report !== data.report) reports.note(await api.patch(configMaps, key, { data }));
    return Date.now() + sweepGapMs;
  }

  const queue = new Queue({
    workers: 1,
    handle,
    failed: (_, error) => log.warn(`the orphan sweep will be tried again: ${messageOf(error)}`),
  });
  reports.subscribe((current, previous) => {
    if (current && (!previous || requestIn(current)?.id !== requestIn(previous)?.id)) queue.add(orphanReportName);
  });
  return { reports, queue };
}
