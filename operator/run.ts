import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { messageOf } from "../base/errors.ts";
import { Api } from "../kube/api.ts";
import { ConfinedApi } from "../kube/confined-api.ts";
import type { Connection } from "../kube/connection.ts";
import { acquire } from "../kube/lease.ts";
import { Metrics } from "./metrics/metrics.ts";
import { serveHealth } from "./metrics/server.ts";
import { startOperator } from "./operator.ts";
import type { Settings } from "./settings.ts";
import { handoverNote, Standby } from "./standby.ts";

const leaseName = "environment-operator";
const leaseSeconds = 15;
const stopTimeoutMs = 10_000;

/**
 * Waits for the Lease, and runs the operator until the process is told to end. The caller must exit as soon as this
 * settles: work may still be in flight, and another replica is about to start.
 */
export async function run(connection: Connection, settings: Settings, log: Logger): Promise<void> {
  const { ENVOP_NAMESPACE: namespace, ENVOP_NAMESPACES: served } = settings;
  const api = served ? new ConfinedApi(connection, served, namespace) : new Api(connection);
  const ending = new AbortController();
  const ended = once(ending.signal, "abort");
  for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => ending.abort());

  const metrics = new Metrics(settings.ENVOP_METRICS_ATTRIBUTION);
  let isReady = false;
  await serveHealth(settings, () => isReady, metrics.registry, log);

  const standby = new Standby(api, log);
  const term = await acquire(
    {
      api,
      key: { namespace, name: leaseName },
      identity: settings.ENVOP_POD_NAME ?? crypto.randomUUID(),
      durationSeconds: leaseSeconds,
      standingBy(leader, heldMs) {
        // A rolling upgrade ends the leader once this is ready.
        void standby.start(heldMs).then((isFilled) => (isReady ||= isFilled));
        log.info({ leader }, "standing by");
      },
      failed: (error) => log.warn(`the election will be tried again: ${messageOf(error)}`),
    },
    ending.signal,
  );
  if (!term) return;

  const lead = async (): Promise<void> => {
    const operator = await startOperator(api, settings, log, await standby.end(term.note)).catch(
      async (error: unknown) => {
        await term.release();
        throw error;
      },
    );
    metrics.observe(operator);
    isReady = true;
    await ended;
    await operator.stop();
    await term.release(handoverNote(operator));
  };
  // Work that will not stop ends with the process, and the Lease is left to expire.
  await Promise.race([lead(), term.lost, ended.then(() => sleep(stopTimeoutMs))]);
}
