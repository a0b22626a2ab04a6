import type { Logger } from "pino";
import { messageOf } from "../../base/errors.ts";
import { truncate } from "../../base/text.ts";
import { formatTime, parseTime } from "../../base/time.ts";
import type { EnvironmentStatus } from "../../crds/environment-status.ts";
import { readyCondition } from "../../crds/ready.ts";
import { apiVersion, group, stem } from "../../crds/names.ts";
import type { StoredObject } from "../../crds/object.ts";
import type { Api } from "../../kube/api.ts";
import { events, keyOf, type Resource } from "../../kube/resources.ts";
import { lifeReasons } from "../../base/reasons.ts";
import type { Rush } from "./rush.ts";

export interface Notice {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

const routine = new Set<string>([...lifeReasons, "MachineStarting", "VolumePending", "Warming"]);
const worrying = new Set(["Abandoned", "KeepBlocked", "SpecConflict", "Retrying", "DeadlineExceeded"]);

/** What is worth an Event in a change of status. */
export function noticesOf(before: EnvironmentStatus | undefined, after: EnvironmentStatus): Notice[] {
  const notices: Notice[] = [];
  for (const [request, value] of Object.entries(after.observedRequests ?? {})) {
    if (value === before?.observedRequests?.[request] || parseTime(value) !== undefined) continue;
    const message = `${group}/${request} was ignored: "${value}" is not a time such as 2030-01-31T12:00:00Z`;
    notices.push({ type: "Warning", reason: "InvalidRequest", message });
  }
  const failedTeardown = (status?: EnvironmentStatus) =>
    status?.steps?.find(({ key, state }) => key === "teardown" && state === "Failed");
  const teardown = failedTeardown(after);
  if (teardown && !failedTeardown(before))
    notices.push({ type: "Warning", reason: "TeardownFailed", message: teardown.text });

  const ready = readyCondition(after);
  if (ready && (after.phase !== before?.phase || ready.reason !== readyCondition(before)?.reason)) {
    const type = routine.has(ready.reason) && !worrying.has(ready.reason) ? "Normal" : "Warning";
    notices.push({ type, reason: ready.reason, message: `${after.phase}: ${ready.message}` });
  }
  return notices;
}

/** Logs a notice and records it as an Event. An Event that cannot be stored holds nothing up. */
export class Recorder {
  readonly #api: Api;
  readonly #rush: Rush;
  readonly #log: Logger;
  readonly #pending = new Set<Promise<unknown>>();

  constructor(api: Api, rush: Rush, log: Logger) {
    this.#rush = rush;
    this.#api = api;
    this.#log = log;
  }

  record({ kind }: Resource<StoredObject>, { metadata }: StoredObject, { type, reason, message }: Notice): void {
    const { namespace, name, uid } = metadata;
    this.#log[type === "Warning" ? "warn" : "info"]({ kind, name: keyOf(metadata), reason }, message);
    const now = formatTime(Date.now());
    const event = {
      // Events are listed by name, and their times have only seconds.
      metadata: {
        namespace: namespace ?? "default",
        name: `${stem(name, 200)}.${Date.now().toString(16)}${process.hrtime.bigint().toString(16)}`,
      },
      involvedObject: { apiVersion, kind, namespace, name, uid },
      source: { component: "environment-operator" },
      type,
      reason,
      message: truncate(message, 1024),
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    const written = this.#rush
      .over()
      .then(() => this.#api.create(events, event))
      .catch((error: unknown) => this.#log.debug({ name: keyOf(metadata) }, `no Event was stored: ${messageOf(error)}`))
      .finally(() => this.#pending.delete(written));
    this.#pending.add(written);
  }

  async flush(): Promise<void> {
    await Promise.all(this.#pending);
  }
}
