import { setTimeout as sleep } from "node:timers/promises";
import type { Api } from "../../kube/api.ts";
import { ignoring } from "../../kube/connection.ts";
import { pathOf, type Pod, pods } from "../../kube/resources.ts";
import { containerOf, leader, operator } from "../cluster/operator.ts";
import { run } from "../cluster/run.ts";
import { eventually } from "../eventually.ts";
import type { Dice } from "./dice.ts";
import { beginOutage, killApiServer, killContainer, type Outage } from "./node.ts";

export interface Target {
  api: Api;
  /** Holds the campaign's environments. */
  namespace: string;
  /** Whether an outage may outlast the Lease and the SSH keepalive. */
  longOutages: boolean;
}

/** Resolves once the fault has been injected and its cause is gone. The operator may still be recovering. */
export type Fault = (target: Target, dice: Dice) => Promise<unknown>;

const sourceCache = `${operator.name}-source-cache`;

/** Waits for one at least, since an earlier fault may have taken them all. */
function runningPods(api: Api, namespace: string, labelSelector: string): Promise<Pod[]> {
  return eventually(async () => {
    const { items } = await api.list(pods, { namespace, labelSelector });
    const running = items.filter((pod) => !pod.metadata.deletionTimestamp && containerOf(pod));
    if (running.length === 0) throw new Error(`no pod with ${labelSelector} runs in ${namespace}`);
    return running;
  });
}

function ownPods(api: Api, ...names: string[]): Promise<Pod[]> {
  return runningPods(api, operator.namespace, `app.kubernetes.io/name in (${names.join(",")})`);
}

/** With `forGood` its pod goes too, and its successor must wait for the Lease to run out. */
function killLeader(forGood: boolean): Fault {
  return ({ api }) =>
    eventually(async () => {
      const { pod } = await leader(api);
      await killContainer(containerOf(pod));
      if (forGood) await api.delete(pods, pod.metadata);
    });
}

function outage(how: Outage["how"], to: Outage["to"]): Fault {
  return async ({ api, longOutages }, dice) => {
    const seconds = Math.round(longOutages && dice.chance(0.3) ? dice.between(16, 20) : dice.between(2, 4));
    await leader(api);
    const addresses = (await ownPods(api, operator.name, sourceCache)).flatMap(({ status }) => status?.podIP ?? []);
    await beginOutage({ addresses, to, how, seconds });
    await sleep(seconds * 1000);
  };
}

async function evict(api: Api, victims: Pod[]): Promise<void> {
  for (const { metadata } of victims) {
    const body = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: metadata.name } };
    const request = { method: "POST", path: `${pathOf(pods, metadata)}/eviction`, body };
    await eventually(() => api.connection.request(request).catch(ignoring(404)));
  }
}

export const faults: Record<string, Fault> = {
  "kill the leader's process": killLeader(false),
  "kill the leader and delete its pod": killLeader(true),
  "evict the leader, which hands over": async ({ api }) => evict(api, [(await leader(api)).pod]),
  async "restart the API server"({ api }) {
    await killApiServer();
    await eventually(() => api.list(pods, { namespace: operator.namespace }));
  },
  "cut off the API server": outage("cut", "the API server"),
  "stall the API server": outage("stall", "the API server"),
  "cut off machines and git": outage("cut", "other pods"),
  "stall machines and git": outage("stall", "other pods"),
  async "evict pods and VMs"({ api, namespace }, dice) {
    const running = await runningPods(api, namespace, "envop.dev/instance");
    await evict(api, dice.shuffled(running).slice(0, 3));
  },
  async "evict the source cache and reboot the SSH host"({ api }) {
    await evict(api, await ownPods(api, sourceCache));
    await evict(api, await runningPods(api, "envop-demo", "ssh-host=demo-ssh"));
  },
};

/** Resolves once all that the faults hit is back. */
export async function recovered(): Promise<void> {
  for (const namespace of [operator.namespace, "envop-demo"]) {
    await eventually(() => run(["kubectl", "-n", namespace, "rollout", "status", "deployments", "--timeout=60s"]));
  }
}
