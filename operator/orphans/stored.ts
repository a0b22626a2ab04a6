// What the orphans' ConfigMap holds. Text that a hand edit has spoiled counts as absent, so that sweeps go on.
import * as z from "zod";
import { type OrphanRequest, orphanRequestKey } from "../../crds/orphans.ts";
import type { ConfigMap } from "../../kube/resources.ts";

const request = z.object({ id: z.string(), destroy: z.array(z.string()).default([]) });
const report = z.object({ answers: z.string().optional(), orphans: z.array(z.unknown()) });

function read<T>(schema: z.ZodType<T>, text: string | undefined): T | undefined {
  try {
    return schema.parse(JSON.parse(text ?? ""));
  } catch {
    return undefined;
  }
}

export function requestIn(stored: ConfigMap | undefined): OrphanRequest | undefined {
  return read(request, stored?.metadata.annotations?.[orphanRequestKey]);
}

export function reportIn(stored: ConfigMap | undefined): z.infer<typeof report> | undefined {
  return read(report, stored?.data?.report);
}
