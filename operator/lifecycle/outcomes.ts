import { formatTime } from "../../base/time.ts";
import type { Step } from "../../crds/environment-status.ts";
import type { InstanceSpec, Owner } from "../../crds/instance.ts";
import { keptSpec } from "./kept.ts";
import { enter, fail, protectsWork, withLife } from "./stages.ts";
import type { Cause, World } from "./world.ts";

export function applyOutcome(record: InstanceSpec, { work, now, environment }: World): InstanceSpec {
  const { life } = record;
  const { outcome, steps } = work ?? {};
  switch (outcome?.is) {
    case undefined:
      return record;
    case "placed":
      // The deadline goes on counting from the start of Placing.
      return withLife(enter({ ...record, placement: outcome.placement }, "Starting", now), { since: life.since });
    case "started": {
      const started = {
        ...record,
        handle: outcome.handle,
        summary: outcome.summary,
        appliedKeys: outcome.keys,
        endpoint: outcome.endpoint,
        steps,
      };
      return enter(started, "Running", now, { firstReadyAt: life.firstReadyAt ?? formatTime(now) });
    }
    case "settled":
      return withLife({ ...record, appliedKeys: outcome.keys }, { keysChanged: undefined, unsettled: undefined });
    case "failed":
      return failAt(record, steps, outcome.failure, now);
    case "stopped": {
      // Before the first Ready, all has been removed, a spare's machine too, and the place is free for others.
      const left = life.firstReadyAt
        ? { summary: outcome.summary ?? record.summary }
        : { placement: undefined, handle: undefined, summary: undefined, endpoint: undefined };
      return enter({ ...record, ...left }, "Stopped", now, { unsaved: outcome.unsaved });
    }
    case "closed":
      return afterClosing({ ...record, steps }, outcome.unsaved, now);
    case "kept":
      // After the hand-over, status is all that tells the old owner that it has had its life.
      return environment && environment.status?.phase !== "Destroying" ? record : handOver(record, outcome.heir, now);
    case "nothingToKeep":
      return enter(record, "Removing", now);
    case "removed":
      return enter(record, "Destroyed", now);
  }
}

export function failAt(record: InstanceSpec, steps: Step[] | undefined, failure: Cause, now: number): InstanceSpec {
  const ended = steps?.map((step): Step => (step.state === "Running" ? { ...step, state: "Failed" } : step));
  return fail({ ...record, steps: ended }, failure, now);
}

function abandon(record: InstanceSpec, now: number): InstanceSpec {
  return enter(record, "Destroyed", now, { ending: "Abandoned" });
}

/** A machine that will never answer cannot be torn down. What is known to hold no work is still worth removing. */
export function giveUp(record: InstanceSpec, now: number): InstanceSpec {
  const isWorthless = !protectsWork(record) || (record.life.unsaved === false && !record.handle?.persistent);
  return record.life.stage === "Closing" && isWorthless ? enter(record, "Removing", now) : abandon(record, now);
}

function afterClosing(record: InstanceSpec, unsaved: boolean | undefined, now: number): InstanceSpec {
  if (!protectsWork(record) || unsaved === false) return enter(record, "Removing", now);
  if (unsaved === undefined && record.life.abandonedAt) return giveUp(record, now);
  return enter(record, "Keeping", now, { unsaved });
}

/** One write ends the old owner's claim and starts the new one's. */
function handOver(record: InstanceSpec, heir: Owner, now: number): InstanceSpec {
  const { turn, firstReadyAt, unsaved = true } = record.life;
  const since = formatTime(now);
  return {
    ...record,
    owner: heir,
    formerOwnerUid: record.owner.uid,
    environment: keptSpec(record.environment),
    // The kept Environment's spec is complete.
    template: record.template && { ...record.template, environment: {} },
    steps: undefined,
    wantedKeys: undefined,
    life: {
      stage: "Stopping",
      turn: turn + 1,
      since,
      wanted: "Suspended",
      seen: {},
      firstReadyAt,
      keptAt: since,
      unsaved,
    },
  };
}
