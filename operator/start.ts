import { pino } from "pino";
import { messageOf } from "../base/errors.ts";
import { Api } from "../kube/api.ts";
import { Connection, ignoring } from "../kube/connection.ts";
import { backends, environments, instances, templates } from "../kube/resources.ts";
import { readEntries } from "./provider-modules/entries.ts";
import { checkModules } from "./provider-modules/import.ts";
import { run } from "./run.ts";
import { readSettings } from "./settings.ts";
import { prepareNamespace, standAlone } from "./standalone.ts";

/** Runs the operator, unless something is wrong that waiting will not mend. */
export async function start(flags: { kubeconfig?: string; context?: string }): Promise<void> {
  // Before the election, so that a pod with a bad module never takes over from one that works.
  await checkModules(readEntries(process.env.ENVOP_PROVIDER_MODULES));
  const connection = Connection.load(flags);
  await requireDefinitions(connection);

  const log = pino({ base: null, timestamp: pino.stdTimeFunctions.isoTime });
  await using own = process.env.ENVOP_CACHE_URL ? undefined : await standAlone(process.env, log);
  const settings = readSettings({ ...process.env, ...own?.variables });
  log.level = settings.LOG_LEVEL;
  if (own) await prepareNamespace(new Api(connection), settings.ENVOP_NAMESPACE);
  try {
    await run(connection, settings, log);
    log.info("stopped");
  } catch (error) {
    log.fatal(messageOf(error));
    process.exitCode = 1;
  }
}

async function requireDefinitions(connection: Connection): Promise<void> {
  const request = { method: "GET", path: `/apis/${environments.apiVersion}` };
  const served = await connection.request<{ resources: { name: string }[] }>(request).catch(ignoring(404));
  const missing = [environments, templates, instances, backends]
    .filter(({ plural }) => !served?.resources.some(({ name }) => name === plural))
    .map(({ kind }) => kind);
  if (missing.length === 0) return;
  const wayOut = "run: environment-operator crds | kubectl apply --server-side -f -";
  throw new Error(`the cluster at ${connection.server} has no CRD for ${missing.join(", ")}; ${wayOut}`);
}
