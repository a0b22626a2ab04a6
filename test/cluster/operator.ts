// The operator that the chart has installed, as the tests, the campaign of faults and the benchmark handle it.
import type { V1Deployment } from "@kubernetes/client-node";
import type { StoredObject } from "../../crds/object.ts";
import type { Api } from "../../kube/api.ts";
import { type Lease, leases } from "../../kube/lease.ts";
import { type Pod, pods, type Resource } from "../../kube/resources.ts";
import { eventually } from "../eventually.ts";
import { projectDir } from "./paths.ts";
import { execIn } from "./pod-exec.ts";
import { run } from "./run.ts";

/** Of its release, its Deployment and its Lease. */
export const operator = { namespace: "envop-system", name: "environment-operator" };
export const operatorSelector = `app.kubernetes.io/name=${operator.name}`;
const deployment = `deployment/${operator.name}`;
const rolloutMs = 300_000;

type Deployment = V1Deployment & StoredObject;
const deployments: Resource<Deployment> = { apiVersion: "apps/v1", kind: "Deployment", plural: "deployments" };

export function kubectlOnOperator(...words: string[]): Promise<string> {
  return run(["kubectl", `--namespace=${operator.namespace}`, ...words]);
}

export async function operatorPods(api: Api): Promise<Pod[]> {
  return (await api.list(pods, { namespace: operator.namespace, labelSelector: operatorSelector })).items;
}

/** Empty unless it is running. */
export function containerOf({ status }: Pod): string {
  const [container] = status?.containerStatuses ?? [];
  return (container?.state?.running && container.containerID?.split("//")[1]) || "";
}

export function leader(api: Api): Promise<{ pod: Pod; lease: Lease }> {
  return eventually(async () => {
    const [all, lease] = await Promise.all([operatorPods(api), api.get(leases, operator)]);
    const pod = all.find(({ metadata }) => metadata.name === lease?.spec?.holderIdentity);
    if (!lease || !pod || pod.metadata.deletionTimestamp || !containerOf(pod)) throw new Error("there is no leader");
    return { pod, lease };
  });
}

async function readDeployment(api: Api): Promise<Deployment> {
  const found = await api.get(deployments, operator);
  if (!found) throw new Error("the operator is not installed");
  return found;
}

/** Resolves once each replica is of the latest spec and ready, and the last old one has gone. */
export function rolledOut(api: Api): Promise<void> {
  return eventually(async () => {
    const { metadata, spec, status } = await readDeployment(api);
    const wanted = spec?.replicas;
    if (status?.observedGeneration !== metadata.generation || status?.updatedReplicas !== wanted)
      throw new Error(`the operator is being rolled out: ${JSON.stringify(status)}`);
    const all = await operatorPods(api);
    const ready = all.filter((pod) => !pod.metadata.deletionTimestamp && pod.status?.containerStatuses?.[0]?.ready);
    if (all.length !== wanted || ready.length !== wanted)
      throw new Error(`the operator has ${all.length} pods, and ${ready.length} of ${wanted} are ready`);
  }, rolloutMs);
}

export async function rollOperator(api: Api): Promise<void> {
  await kubectlOnOperator("rollout", "restart", deployment);
  await rolledOut(api);
}

/** Ends every replica, and starts them again after `meanwhile`. It does not wait for them. */
export async function whileStopped<T>(api: Api, meanwhile: () => Promise<T>): Promise<T> {
  const wanted = (await readDeployment(api)).spec?.replicas;
  await kubectlOnOperator("scale", deployment, "--replicas=0");
  try {
    await eventually(async () => {
      if ((await operatorPods(api)).length > 0) throw new Error("the operator has not stopped");
    });
    return await meanwhile();
  } finally {
    await kubectlOnOperator("scale", deployment, `--replicas=${wanted}`);
  }
}

/** Upgrades the release with these values on top of its own. */
export async function setValues(api: Api, values: object): Promise<void> {
  const release = [operator.name, "charts/environment-operator", `--namespace=${operator.namespace}`];
  const flags = ["--reuse-values", "--force-conflicts", "--values=-"];
  await run(["helm", "upgrade", ...release, ...flags], { cwd: projectDir, input: JSON.stringify(values) });
  await rolledOut(api);
}

export interface Killer extends AsyncDisposable {
  /** Sends SIGKILL, and deletes the pod: restarted in it, the leader would take its own Lease back. */
  killLeader(): Promise<Lease>;
}

/** Process 1 cannot be killed from its own namespace, so a pod that sees the node's processes does it. */
export async function startKiller(api: Api): Promise<Killer> {
  const container = {
    name: "killer",
    image: process.env.WORKSPACE_IMAGE,
    command: ["sleep", "3600"],
    // On a saturated node, a pod that requests no CPU can get none for a minute.
    resources: { requests: { cpu: "100m" } },
    securityContext: { privileged: true },
  };
  const { metadata } = await api.create(pods, {
    metadata: { namespace: "default", name: `killer-${crypto.randomUUID()}` },
    spec: { hostPID: true, terminationGracePeriodSeconds: 0, containers: [container] },
  });
  const exec = (...words: string[]): Promise<string> => execIn(api, metadata, words);
  await eventually(() => exec("true"));
  return {
    async killLeader() {
      const { pod, lease } = await leader(api);
      await exec("sh", "-c", 'kill -KILL $(grep -ls "$1" /proc/[0-9]*/cgroup | cut -d/ -f3)', "sh", containerOf(pod));
      await api.delete(pods, pod.metadata);
      return lease;
    },
    [Symbol.asyncDispose]: () => api.delete(pods, metadata),
  };
}

/** How many writes of these resources the API server has served since it started, from anyone. */
export async function writesSoFar(resources: string[]): Promise<number> {
  const verbs = "POST|PUT|PATCH|APPLY|DELETE";
  const counted = RegExp(`^apiserver_request_total.*resource="(${resources.join("|")})".*verb="(${verbs})"`);
  const lines = (await kubectlOnOperator("get", "--raw=/metrics")).split("\n").filter((line) => counted.test(line));
  return lines.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
}
