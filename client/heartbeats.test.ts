import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Heartbeats } from "./heartbeats.ts";

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

function rig(spec, refusal) {
  const [times, errors] = [[], []];
  const template = { spec: { environment: { lifetime: { idleTimeout: "30s" } } } };
  const patch = async () => {
    times.push(Date.now());
    if (refusal) throw refusal;
  };
  const tracked = { patch, api: { get: async () => template } };
  return { times, errors, heartbeats: new Heartbeats(tracked, { metadata: {}, spec }, (error) => errors.push(error)) };
}

test("a run of short commands costs a write every two seconds, the last after them all", async () => {
  const { heartbeats, times } = rig({});
  for (let count = 0; count < 300; count++) {
    heartbeats.during(Promise.resolve());
    await vi.advanceTimersByTimeAsync(10);
  }
  await vi.advanceTimersByTimeAsync(600_000);
  expect(times).toEqual([250, 2250, 4250]);
});

test.for([
  [{ lifetime: { idleTimeout: "30s" } }, [0, 10_000, 20_000, 25_250]],
  [{ templateName: "idles" }, [250, 10_250, 20_250, 25_250]],
])("a long command beats three times in the idle timeout of %j", async ([spec, expected]) => {
  const { heartbeats, times } = rig(spec);
  heartbeats.during(new Promise((resolve) => setTimeout(resolve, 25_000)));
  await vi.advanceTimersByTimeAsync(600_000);
  expect(times).toEqual(expected);
});

test("a flush writes at once, and a refusal is reported only where the environment could idle", async () => {
  const refusal = new Error("forbidden");
  const rigs = [rig({}, refusal), rig({ lifetime: { idleTimeout: "1h" } }, refusal)];
  for (const { heartbeats } of rigs) {
    heartbeats.during(Promise.resolve());
    await Promise.resolve();
    await heartbeats.flush();
  }
  expect(rigs.map(({ times, errors }) => [times, errors])).toEqual([
    [[0], []],
    [[0], [refusal]],
  ]);
});

test("a beat that is overdue gets no negative delay, of which Node would warn on the user's terminal", async () => {
  let now = 0;
  using _clock = vi.spyOn(performance, "now").mockImplementation(() => now++);
  using timers = vi.spyOn(globalThis, "setTimeout");
  const { heartbeats } = rig({ lifetime: { idleTimeout: "30s" } });
  heartbeats.during(Promise.resolve());
  expect(timers.mock.calls.map(([, delay]) => delay)).toEqual([0]);
  await vi.advanceTimersByTimeAsync(600_000);
});
