import { messageOf } from "../../base/errors.ts";
import { parseDuration, timerDelay } from "../../base/time.ts";
import type { EnvironmentClient } from "../environment-client.ts";
import type { RequestOptions } from "../requests.ts";
import { describeStatus } from "../status.ts";
import type { Flags } from "./flags.ts";
import { remark, say } from "./output.ts";
import { displayOn } from "./progress.ts";

export interface Task {
  hasSteps: boolean;
  signal?: AbortSignal;
  /** Resolves to the line that says how it ended. */
  run: (environment: EnvironmentClient, options: RequestOptions) => Promise<string | undefined>;
}

/** Runs a task on all at once, with progress, and then gives each one's result. Resolves to those that failed. */
export async function onEach(
  environments: EnvironmentClient[],
  flags: Flags,
  task: Task,
): Promise<EnvironmentClient[]> {
  // With -o, standard output holds only what was asked for.
  const display = displayOn(flags.output ? process.stderr : process.stdout, { ...task, count: environments.length });
  const timeout = AbortSignal.timeout(timerDelay(parseDuration(flags.timeout)));
  const signal = task.signal ? AbortSignal.any([task.signal, timeout]) : timeout;
  const options = { signal, wait: flags.wait, onProgress: display.onProgress };
  const results = await Promise.allSettled(environments.map((each) => task.run(each, options)));
  display.end();
  if (task.signal?.aborted) return environments;

  return environments.filter((environment, at) => {
    const result = results[at];
    if (result?.status === "fulfilled" && result.value) say(result.value);
    if (result?.status !== "rejected") return false;
    const isLate = timeout.aborted && result.reason === timeout.reason;
    remark(`error: ${isLate ? gaveUp(environment, flags) : messageOf(result.reason)}`);
    return true;
  });
}

/** Resolves to those that did not become Ready. */
export function awaitReady(
  environments: EnvironmentClient[],
  flags: Flags,
  signal?: AbortSignal,
): Promise<EnvironmentClient[]> {
  return onEach(environments, flags, {
    hasSteps: true,
    signal,
    async run(environment, options) {
      await environment.wait(options);
      return flags.output ? undefined : `${environment.name} is Ready`;
    },
  });
}

function gaveUp({ name, latest }: EnvironmentClient, { timeout }: Flags): string {
  return `gave up waiting for ${name} after ${timeout}${latest ? `; ${describeStatus(latest)}` : ""}`;
}

export function exitCodeFor(failed: unknown[]): number {
  return failed.length > 0 ? 1 : 0;
}
