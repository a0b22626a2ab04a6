import { formatTime } from "../../base/time.ts";
import { fixedFields } from "../../crds/environment-spec.ts";
import type { EnvironmentStatus } from "../../crds/environment-status.ts";
import type { Environment } from "../../crds/environment.ts";
import type { InstanceSpec } from "../../crds/instance.ts";
import { instanceKey } from "../../crds/names.ts";
import { readyCondition } from "../../crds/ready.ts";
import { fingerprintOf } from "../../providers/host/ssh/public-key.ts";
import { conditionsOf } from "../conditions.ts";
import { expiry, graceEnd } from "./deadlines.ts";
import { differIn } from "./requests.ts";
import { isEnding } from "./stages.ts";
import { type Standing, standingOf } from "./standing.ts";
import { resolveSpec } from "./template.ts";
import type { World } from "./world.ts";

const conflict: Partial<Standing> = {
  ready: false,
  busy: false,
  stalled: true,
  reason: "SpecConflict",
  message: `the files were made from another spec, and are never replaced; put back ${fixedFields.join(", ")} as they were`,
};

/** Status is worked out afresh from the record each time, so clearing or editing it loses nothing. */
export function statusOf(environment: Environment, record: InstanceSpec, world: World): EnvironmentStatus {
  const { life } = record;
  const ending = isEnding(life);
  const inConflict =
    !ending && differIn(fixedFields, resolveSpec(environment.spec, record.template), record.environment);
  const standing = { ...standingOf(record, world), ...(inConflict && conflict) };
  const exists = life.stage !== "Destroyed";
  // Until the first Ready, a handle in the record is that of a spare which may yet be thrown away.
  const hasMachine = exists && life.firstReadyAt !== undefined;
  return {
    phase: standing.phase,
    ...conditionsOf(environment, standing, world.now),
    observedRequests: Object.keys(life.seen).length > 0 ? life.seen : undefined,
    provider: record.provider,
    // This field locks the spec, which must stay open for as long as it needs putting back.
    firstReadyAt: inConflict ? undefined : life.firstReadyAt,
    expiresAt: ending ? undefined : finiteTime(expiry(record, world.policy)),
    destroysAt: finiteTime(graceEnd(record, world.policy)),
    handle: hasMachine ? record.handle : undefined,
    summary: hasMachine ? record.summary : undefined,
    endpoint: life.stage === "Running" ? record.endpoint : undefined,
    steps: world.work?.steps.length ? world.work.steps : record.steps,
    authorizedKeys: life.stage === "Running" ? record.appliedKeys?.map(fingerprintOf) : undefined,
    leftBehind: !exists && life.ending === "Abandoned" ? record.placement?.resources : undefined,
  };
}

/** For an Environment that has had its life, and whose record is gone or has another owner. */
export function finalStatusOf(environment: Environment, keptAs: string | undefined, now: number): EnvironmentStatus {
  const { status = {} } = environment;
  const last = status.phase === "Destroyed" ? readyCondition(status) : undefined;
  const kept = keptAs && { reason: "Kept", message: `unsaved work is kept in Environment ${keptAs}` };
  const { reason, message } = last ?? (kept || { reason: "Retired", message: "the environment has been destroyed" });
  return {
    ...status,
    phase: "Destroyed",
    ...conditionsOf(environment, { resting: true, reason, message }, now),
    handle: undefined,
    summary: undefined,
    keptAs: status.keptAs ?? keptAs,
  };
}

export function recordlessStatusOf(environment: Environment, instance: string, now: number): EnvironmentStatus {
  const message = `EnvironmentInstance ${instance}, which held the files, is not there for it; restore that, or remove the annotation ${instanceKey} to start afresh`;
  return { phase: "Failed", ...conditionsOf(environment, { stalled: true, reason: "Missing", message }, now) };
}

function finiteTime(time: number): string | undefined {
  return Number.isFinite(time) ? formatTime(time) : undefined;
}
