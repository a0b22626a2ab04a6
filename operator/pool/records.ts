import { randomBytes } from "node:crypto";
import { formatTime } from "../../base/time.ts";
import type { Environment } from "../../crds/environment.ts";
import type { Instance, InstanceSpec } from "../../crds/instance.ts";
import { digest, stem } from "../../crds/names.ts";
import type { Template } from "../../crds/template.ts";
import { inheritedRequests } from "../lifecycle/requests.ts";
import { enter, firstLife, providerNameOf } from "../lifecycle/stages.ts";
import { copyOf, resolveSpec } from "../lifecycle/template.ts";

const revisions = new WeakMap<Template, string>();

/** Differs when the template is edited or made anew, and stays the same when it is scaled. */
export function revisionOf(template: Template): string {
  return revisions.getOrInsertComputed(template, () => digest(JSON.stringify(copyOf(template)), 16));
}

export function isTakeable({ metadata, spec }: Instance, revision: string): boolean {
  return spec.spare?.revision === revision && spec.life.stage === "Running" && !metadata.deletionTimestamp;
}

export function newSpareName({ metadata }: Template): string {
  return `${stem(metadata.name, 34)}-spare-${randomBytes(5).toString("hex")}`;
}

export function spareRecord(
  template: Template,
  commit: string | undefined,
  installation: string,
  now: number,
): InstanceSpec {
  const { namespace, name, uid } = template.metadata;
  const copy = copyOf(template);
  return {
    installation,
    owner: { namespace, name, uid },
    spare: { revision: revisionOf(template), commit, failures: 0 },
    template: copy,
    provider: providerNameOf(copy.environment),
    environment: copy.environment,
    life: firstLife(now),
  };
}

/** The record once the spare is the Environment's. Its life begins here, so no timer counts the time in the pool. */
export function claimedRecord(spare: InstanceSpec, { metadata, spec }: Environment, now: number): InstanceSpec {
  const { namespace, name, uid } = metadata;
  const since = formatTime(now);
  const life = { ...firstLife(now), turn: spare.life.turn, seen: inheritedRequests(metadata), firstReadyAt: since };
  const environment = resolveSpec(spec, spare.template);
  const { branch } = environment;
  const record: InstanceSpec = {
    ...spare,
    owner: { namespace, name, uid },
    spare: undefined,
    claimedAt: since,
    environment,
    summary: spare.summary && branch ? { ...spare.summary, isRepo: true, branch } : spare.summary,
    steps: [{ key: "spare", text: `Take a spare of template ${spare.owner.name}`, state: "Done" }],
    life,
  };
  return enter(record, "Running", now, { unheld: true, unsettled: true });
}
