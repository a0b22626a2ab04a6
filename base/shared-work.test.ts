import { setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { SharedWork } from "./shared-work.ts";

function controlled() {
  const runs: (Record<"resolve" | "reject", (value: string) => void> & { signal: AbortSignal })[] = [];
  const work = (signal: AbortSignal): Promise<string> =>
    new Promise((resolve, reject) => runs.push({ resolve, reject, signal }));
  return { shared: new SharedWork<string>(), runs, work };
}

test("work goes on until the last who shares it leaves", async () => {
  const { shared, runs, work } = controlled();
  const [first, second] = [new AbortController(), new AbortController()];
  const waiting = [shared.join("key", work, first.signal), shared.join("key", work, second.signal)];
  first.abort();
  await expect(waiting[0]).rejects.toThrow("aborted");
  expect(runs.map(({ signal }) => signal.aborted)).toEqual([false]);
  second.abort();
  await expect(waiting[1]).rejects.toThrow("aborted");
  expect(runs.map(({ signal }) => signal.aborted)).toEqual([true]);
});

test.for(["resolve", "reject"] as const)(
  "those who want a fresh answer share the next run, if this one %ss",
  async (outcome) => {
    const { shared, runs, work } = controlled();
    const early = shared.joinNext("key", work).catch(() => "stale");
    const late = [shared.joinNext("key", work), shared.joinNext("key", work, new AbortController().signal)];
    runs[0]?.[outcome]("stale");
    await tick();
    expect(shared.isRunning("key")).toBe(true);
    runs[1]?.resolve("fresh");
    expect(await Promise.all([early, ...late])).toEqual(["stale", "fresh", "fresh"]);
    expect([runs.length, shared.isRunning("key")]).toEqual([2, false]);
  },
);
