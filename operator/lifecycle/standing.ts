import type { Reason } from "../../base/reasons.ts";
import { formatTime } from "../../base/time.ts";
import type { Phase } from "../../crds/environment-status.ts";
import { readyCondition, readyMessage } from "../../crds/ready.ts";
import type { InstanceSpec } from "../../crds/instance.ts";
import type { Verdict } from "../conditions.ts";
import { expiry, graceEnd, stopShownAt } from "./deadlines.ts";
import { keysOf } from "./keys.ts";
import { isEnding, isProvisioning } from "./stages.ts";
import type { Cause, World } from "./world.ts";

/** A record, in the user's terms. */
export interface Standing extends Verdict {
  phase: Phase;
  reason: Reason;
}

export function standingOf(record: InstanceSpec, world: World): Standing {
  if (isEnding(record.life)) return ending(record, world);
  const standing = machineStanding(record, world);
  const { retiring } = record.life;
  if (!retiring) return standing;
  const message = `it will be destroyed at ${formatTime(graceEnd(record, world.policy))} unless it is resumed${Number.isFinite(expiry(record, world.policy)) ? " or extended" : ""}`;
  const isQuiet = !standing.busy && !standing.stalled && (standing.ready || standing.phase === "Suspended");
  return { ...standing, phase: "Retiring", ...(isQuiet && { reason: retiring.reason, message }) };
}

function machineStanding(record: InstanceSpec, world: World): Standing {
  const { life } = record;
  const { work } = world;
  if (isProvisioning(life) || life.restart) {
    const step = work?.steps.find(({ state }) => state === "Running");
    const reason = life.firstReadyAt ? "Restarting" : "Provisioning";
    const message = [life.restartCause, step?.text].filter(Boolean).join("; ") || "getting under way";
    return { phase: "Provisioning", busy: true, reason, message, ...work?.waiting };
  }
  if (life.stage !== "Running") return stopping(record, world);
  const trouble = troubleWith(record, world);
  if (trouble) return { phase: "Ready", ...trouble };
  const remarks = world.environment ? keysOf(record, world.environment).problems : [];
  if (work?.waiting)
    remarks.push(`its ${life.keysChanged ? "keys" : "labels"} are not up to date: ${work.waiting.message}`);
  return { phase: "Ready", ready: true, reason: "Ready", message: [readyMessage, ...remarks].join("; ") };
}

/** Until the machine has been looked at, as after the operator restarts, what status last said of it stands. */
function troubleWith({ endpoint }: InstanceSpec, { sighting = { turn: 0 }, environment }: World): Cause | undefined {
  const { presence, card } = sighting;
  if (presence?.state === "unreachable") return { reason: "Unreachable", message: presence.message };
  if (card?.problem) return { reason: "NotServing", message: card.problem };
  const { status } = environment ?? {};
  const { reason, message = "" } = (status?.conditions?.length === 1 && readyCondition(status)) || {};
  if (reason === "Unreachable" && !presence) return { reason, message };
  return reason === "NotServing" && endpoint && !card ? { reason, message } : undefined;
}

function stopping(record: InstanceSpec, { work, now, policy }: World): Standing {
  const { failure, stage, unsaved, keptAt, wanted } = record.life;
  const busy = stage === "Stopping";
  const shown = !busy || now >= stopShownAt(record);
  if (failure) {
    const failed = shown || failure.reason === "Missing";
    const message = work?.waiting ? `${failure.message} (cleaning up: ${work.waiting.message})` : failure.message;
    return {
      phase: failed ? "Failed" : "Provisioning",
      busy: !failed,
      stalled: failed,
      reason: failure.reason,
      message,
    };
  }
  if (busy) {
    const phase = shown || unsaved !== undefined ? "Suspended" : "Ready";
    return { phase, busy, reason: "Suspending", message: "releasing compute", ...work?.waiting };
  }
  if (keptAt) {
    const message = `this is unsaved work, kept until ${formatTime(expiry(record, policy))}; resume to use it, or delete to discard it`;
    return { phase: "Suspended", resting: true, reason: "Kept", message };
  }
  return {
    phase: "Suspended",
    resting: true,
    reason: wanted === "Idle" ? "Idle" : "Suspended",
    message: "the files are kept; resume to use them",
  };
}

function ending({ life, placement }: InstanceSpec, { work }: World): Standing {
  const reason = life.ending ?? "Deleted";
  if (life.stage === "Destroyed") {
    const left = reason === "Abandoned" && placement?.resources.join(", ");
    const message = left ? `remove by hand what may be left: ${left}` : "all that was made for the environment is gone";
    return { phase: "Destroyed", resting: true, reason, message };
  }
  const doing = { Closing: "tearing down", Keeping: "keeping unsaved work" }[life.stage as string] ?? "removing";
  const { waiting } = work ?? {};
  if (!waiting) return { phase: "Destroying", busy: true, reason, message: doing };
  const wayOut = life.stage === "Removing" ? "; if that will never end, use kubectl env abandon" : "";
  return { phase: "Destroying", busy: true, reason: waiting.reason, message: waiting.message + wayOut };
}
