import { expect, test } from "vitest";
import { finalizer, instanceKey, takenByKey } from "../../crds/names.ts";
import { decide } from "../lifecycle/decide.ts";
import { applyOutcome } from "../lifecycle/outcomes.ts";
import { statusOf } from "../lifecycle/status.ts";
import { claimedRecord, spareRecord } from "./records.ts";

const now = Date.parse("2030-01-01T00:00:00Z");
const policy = { installation: "installation", defaultTtlMs: 1000, maxLifetimeMs: 1000 };
const template = {
  metadata: { namespace: "team", name: "pool", uid: "t" },
  spec: { environment: { lifetime: { idleTimeout: "1h" } } },
};
const environment = {
  metadata: { namespace: "team", name: "mine", uid: "e", generation: 1 },
  spec: { templateName: "pool" },
};
const name = "pool-spare-0123456789";

function runningSpare() {
  const spec = spareRecord(template, undefined, policy.installation, now - 1e9);
  return { ...spec, life: { ...spec.life, stage: "Running", firstReadyAt: spec.life.since } };
}
const claimed = () => ({ metadata: { name }, spec: claimedRecord(runningSpare(), environment, now) });

test("a spare neither idles nor expires", () => {
  expect(decide({ instance: { metadata: { name }, spec: runningSpare() }, now, policy })).toEqual({
    do: "rest",
    until: Infinity,
  });
});

test("a claim is Ready first, and gets its finalizer once the rush is over, or after two seconds of it", () => {
  const world = { environment, instance: claimed(), claim: "taken", lastClaimAt: now, now, policy };
  const { status } = decide(world);
  expect(status).toMatchObject({ phase: "Ready", firstReadyAt: new Date(now).toISOString() });
  const published = { ...world, environment: { ...environment, status } };
  expect(decide(published).do).toBe("rest");
  expect(decide({ ...published, now: now + 100 }).do).toBe("mark");
  expect(decide({ ...published, now: now + 2000, lastClaimAt: now + 2000 }).do).toBe("mark");
});

test("a claim is not Ready until its root is known to be, and one that is unfit starts from nothing", () => {
  const world = { environment, instance: claimed(), now, policy };
  expect(decide({ ...world, claim: "trying" }).do).toBe("rest");
  expect(decide(world).record.life).toMatchObject({ stage: "Starting", firstReadyAt: undefined });
  expect(decide({ ...world, claim: "unfit" }).record.life).toMatchObject({
    stage: "Stopping",
    restart: true,
    firstReadyAt: undefined,
  });
});

test("neither status nor the next provider is given the handle of a spare that was unfit", () => {
  const instance = claimed();
  Object.assign(instance.spec, { handle: { root: "/spare" }, summary: { label: "Spare" } });
  const world = { environment, instance, now, policy };
  const unfit = decide({ ...world, claim: "unfit" }).record;
  expect.soft(statusOf(environment, unfit, world)).toMatchObject({ handle: undefined, summary: undefined });

  const { life, handle, summary } = applyOutcome(unfit, { ...world, work: { outcome: { is: "stopped" } } });
  expect([life.stage, handle, summary]).toEqual(["Stopped", undefined, undefined]);
});

test("an Environment that vanishes before its finalizer has its work looked for, as if deleted", () => {
  const { record } = decide({ instance: claimed(), now, policy });
  expect(record.life).toMatchObject({ stage: "Closing", ending: "Deleted" });
  expect(record.environment.unsavedWork).toBeUndefined();
});

test("an Environment restored ahead of the spare that it took waits for it, and a copy under another name does not", () => {
  const metadata = {
    ...environment.metadata,
    finalizers: [finalizer],
    annotations: { [instanceKey]: name, [takenByKey]: "mine" },
  };
  const restored = { ...environment, metadata };
  expect(decide({ environment: restored, template, now, policy }).status.conditions[0].reason).toBe("Missing");
  const copy = { ...environment, metadata: { ...metadata, name: "copy" } };
  expect(decide({ environment: copy, template, now, policy }).do).toBe("claim");
});
