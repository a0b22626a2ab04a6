import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Queue } from "./queue.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function queueOf(handle, workers = 2) {
  const started = [];
  const began = Date.now();
  const queue = new Queue({
    workers,
    failed() {},
    handle: (key) => (started.push([key, Date.now() - began]), handle(key)),
  });
  queue.start();
  return { queue, started };
}

test("a key is handled by one worker at a time, and once more for all that was added meanwhile", async () => {
  const { queue, started } = queueOf(() => pause(10));
  for (const key of "abc") queue.add(key);
  await vi.advanceTimersByTimeAsync(5);
  for (const key of "aaa") queue.add(key);
  await vi.runAllTimersAsync();
  expect(started.join(" ")).toBe("a,0 b,0 c,10 a,10");
});

test("a key that fails is retried ever more slowly, up to half a minute apart, and holds up no other", async () => {
  const { queue, started } = queueOf(async (key) => (key === "bad" ? Promise.reject(new Error("no")) : undefined), 1);
  queue.add("bad");
  queue.add("good");
  await vi.advanceTimersByTimeAsync(300_000);
  expect(started[1]).toEqual(["good", 0]);
  const times = started.filter(([key]) => key === "bad").map(([, time]) => time);
  const gaps = times.slice(1).map((time, n) => time - times[n]);
  expect([gaps[0] <= 50, gaps[5] > 1000, gaps.at(-1) > 20_000, Math.max(...gaps) <= 30_001]).toEqual([
    true,
    true,
    true,
    true,
  ]);
});

test("a time that is further off than a timer can hold does not fire at once", async () => {
  const { queue, started } = queueOf(async () => Date.now() + 2 ** 33);
  queue.add("a");
  await vi.advanceTimersByTimeAsync(86_400_000);
  expect(started).toHaveLength(1);
});

test("stopping waits for what is in hand, and starts nothing more", async () => {
  const { queue, started } = queueOf(() => pause(10).then(Date.now), 1);
  for (const key of "ab") queue.add(key);
  await vi.advanceTimersByTimeAsync(1);
  const stopped = queue.stop().then(Date.now);
  const asked = Date.now();
  await vi.runAllTimersAsync();
  expect([(await stopped) - asked, started.length]).toEqual([9, 1]);
});

test("of the keys from before the start, those that can wait give way to all others, and each has one turn", async () => {
  const [handled, old] = [[], Array.from({ length: 100 }, (_, n) => `old${n}`)];
  const handle = async (key) => void handled.push(key);
  const queue = new Queue({ workers: 32, handle, failed() {}, canWait: (key) => key.startsWith("old") });
  for (const key of [...old, "new"]) queue.add(key);
  queue.start();
  expect(queue.load.waiting).toBe(100);
  queue.add("later");
  queue.add("old99");
  await vi.runAllTimersAsync();
  expect(handled).toEqual(["new", "later", "old99", ...old.slice(0, 99)]);
});
