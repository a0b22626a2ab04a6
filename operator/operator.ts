import type { Logger } from "pino";
import { messageOf } from "../base/errors.ts";
import { instanceKey } from "../crds/names.ts";
import type { Template } from "../crds/template.ts";
import type { Api } from "../kube/api.ts";
import { Informer } from "../kube/informer.ts";
import type { Queue } from "../kube/queue.ts";
import * as resources from "../kube/resources.ts";
import { gpuVmProvider } from "../providers/gpu-vm/gpu-vm.ts";
import { kubevirt } from "../providers/gpu-vm/kubevirt/kubevirt.ts";
import type { Provider } from "../providers/provider.ts";
import { Machines } from "../providers/repo-copy/machines.ts";
import { repoCopy } from "../providers/repo-copy/repo-copy.ts";
import { VolumeReader } from "../providers/repo-copy/volume-reader.ts";
import { Accounts } from "../providers/ssh-host/accounts.ts";
import { sshHostProvider } from "../providers/ssh-host/ssh-host.ts";
import { controlBackends } from "./backends/controller.ts";
import { BackendDirectory } from "./backends/directory.ts";
import { installationId, sourceCacheKey } from "./identity.ts";
import { Recorder } from "./lifecycle/events.ts";
import { InstanceIndex } from "./lifecycle/instance-index.ts";
import { Jobs } from "./lifecycle/jobs.ts";
import { Monitor } from "./lifecycle/monitor.ts";
import { Reconciler } from "./lifecycle/reconciler.ts";
import { Rush } from "./lifecycle/rush.ts";
import { Pace } from "./lifecycle/tasks/pace.ts";
import { SharedSetups } from "./lifecycle/tasks/shared-setups.ts";
import { tasksWith } from "./lifecycle/tasks/tasks.ts";
import { Transcripts } from "./lifecycle/transcripts.ts";
import { reportOrphans } from "./orphans/reporter.ts";
import { Claims } from "./pool/claims.ts";
import { PoolController } from "./pool/controller.ts";
import { Spares } from "./pool/spares.ts";
import { Tips } from "./pool/tips.ts";
import { loadProviderModules } from "./provider-modules/load.ts";
import type { Settings } from "./settings.ts";
import { SourceCacheClient } from "./source-cache/client.ts";
import type { LargeCaches } from "./standby.ts";

export interface Operator extends LargeCaches {
  templates: Informer<Template>;
  orphanReports: Informer<resources.ConfigMap>;
  queue: Queue;
  stop(): Promise<void>;
}

/** Wires the operator together and starts it. Resolves once it is at work. */
export async function startOperator(api: Api, settings: Settings, log: Logger, kept?: LargeCaches): Promise<Operator> {
  const [installation, key] = await Promise.all([installationId(api, settings), sourceCacheKey(api, settings)]);
  const policy = { installation, defaultTtlMs: settings.ENVOP_DEFAULT_TTL, maxLifetimeMs: settings.ENVOP_MAX_LIFETIME };
  const running = new AbortController();
  const { signal } = running;

  const environments = new Informer(api, resources.environments);
  const instances = new Informer(api, resources.instances);
  const templates = new Informer(api, resources.templates);
  const index = new InstanceIndex(instances);
  const machines = new Machines(api);
  const { ENVOP_NAMESPACE: namespace } = settings;
  const backends = new Informer(api, resources.backends);
  const secrets = new Informer(api, resources.secrets, {
    namespace,
    fieldSelector: "type!=helm.sh/release.v1",
    labelSelector: `!${instanceKey}`,
  });
  const backendCaches = { backends, instances, secrets, namespace };
  const directory = new BackendDirectory(backendCaches);
  const accounts = new Accounts(directory);
  const gpuVm = gpuVmProvider({
    api,
    namespace,
    installation,
    backends: directory,
    kinds: {
      kubevirt: () => kubevirt(api, machines.ports),
      // The AWS SDK is large, and most installations never need it.
      ec2: async () => (await import("../providers/gpu-vm/ec2/ec2.ts")).ec2Backend(directory),
    },
  });
  const builtIn: Provider[] = [
    repoCopy(machines, settings.ENVOP_WORKSPACE_IMAGE),
    gpuVm,
    sshHostProvider(directory, accounts),
  ];
  const providers = [...builtIn, ...(await loadProviderModules(builtIn, api, settings))];
  const volumeReader = new VolumeReader(machines, settings.ENVOP_WORKSPACE_IMAGE);
  const gitSource = new SourceCacheClient({ url: settings.ENVOP_CACHE_URL, key });
  const transcripts = new Transcripts(api);
  const rush = new Rush();
  const recorder = new Recorder(api, rush, log);

  const tasks = tasksWith({
    api,
    providers,
    gitSource,
    volumeReader,
    environments,
    index,
    transcripts,
    pace: new Pace(),
    rush,
    sharedSetups: new SharedSetups(gitSource),
    log,
  });
  const jobs = new Jobs(tasks, ({ spec }, error) =>
    log.error({ name: resources.keyOf(spec.owner) }, `a job ended without an outcome: ${messageOf(error)}`),
  );
  const monitor = new Monitor(instances, providers, log, signal);
  const shared = { api, environments, instances, templates, recorder, transcripts, jobs, rush, signal, log };
  const spares = new Spares({ instances, providers, backends: directory, monitor, rush, signal });
  const tips = new Tips({ api, gitSource, instances, signal });
  const pools = new PoolController({ ...shared, spares, tips, installation });
  const claims = new Claims({ ...shared, spares, tips });
  const { queue } = new Reconciler({ ...shared, index, monitor, claims, policy });

  const orphans = reportOrphans({ api, providers, installation, signal }, namespace, log);
  const queues = [
    orphans.queue,
    pools.queue,
    queue,
    ...controlBackends({ ...backendCaches, api, directory, providers, log, signal }),
  ];

  const failed = (error: unknown): void => log.warn(`a watch broke and will be resumed: ${messageOf(error)}`);
  await Promise.all([
    ...[templates, machines, backends, secrets, orphans.reports].map((cache) => cache.start(signal, failed)),
    environments.start(signal, failed, kept?.environments),
    instances.start(signal, failed, kept?.instances),
  ]);
  monitor.start();
  for (const each of queues) each.start();
  log.info({ installation, environments: environments.all().length, handedOver: kept !== undefined }, "at work");

  async function stop(): Promise<void> {
    const stopped = Promise.all(queues.map((each) => each.stop()));
    running.abort();
    await stopped;
    await Promise.all([jobs.stop(), claims.settled()]);
    accounts.close();
    gpuVm.close();
    await recorder.flush();
  }
  return { environments, instances, templates, orphanReports: orphans.reports, queue, stop };
}
