import type { Api } from "../../kube/api.ts";
import { leader, operator } from "../cluster/operator.ts";
import { podExec } from "./plain.ts";

export interface Vitals {
  residentMb: number;
  peakMb: number;
  /** On the scale of `performance.now()`. It errs towards early. */
  startedAt: number;
}

/** Of the leader's process, as the kernel has them. */
export async function vitals(api: Api): Promise<Vitals> {
  const { name } = (await leader(api)).pod.metadata;
  const askedAt = performance.now();
  const facts = await podExec(name, ["cat", "/proc/uptime", "/proc/1/stat", "/proc/1/status"], operator.namespace);
  const [uptime = "", stat = ""] = facts.split("\n");
  const megabytes = (field: string): number =>
    (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(facts)?.[1]) * 1024) / 1e6;
  // The 22nd field of stat is the start, in hundredths of a second since the boot.
  const ageMs = Number.parseFloat(uptime) * 1000 - Number(stat.split(") ")[1]?.split(" ")[19]) * 10;
  return { residentMb: megabytes("VmRSS"), peakMb: megabytes("VmHWM"), startedAt: askedAt - ageMs };
}
