// How the tests save processor time, at the price of speeds that are no real node's.
import { writeFileSync } from "node:fs";
import { succeeds } from "./run.ts";

/** Go takes much less with one thread, more memory that it keeps, and no post-quantum key exchange. */
export const frugalGo = { GOMAXPROCS: "1", GOGC: "500", GODEBUG: "tlsmlkem=0,madvdontneed=0" };

const timerSlackNs = 4_000_000;

/**
 * Makes this process, and all that it starts, interrupt each other less: one that wakes waits its turn, and timers
 * that are nearly due fire together. A sandbox may refuse either, which only costs time.
 */
export async function switchLessOften(): Promise<void> {
  if (process.platform !== "linux") return;
  await succeeds(["chrt", "--batch", "--pid", "0", String(process.pid)]);
  try {
    // Only the main thread may set its own slack without privileges.
    writeFileSync("/proc/self/timerslack_ns", String(timerSlackNs));
  } catch {}
}
