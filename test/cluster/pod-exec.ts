import type { Api } from "../../kube/api.ts";
import { type ObjectKey, type Pod, pods } from "../../kube/resources.ts";
import { podHost } from "../../providers/host/pod.ts";

/** Resolves to the trimmed output of a command in a pod. To start kubectl would cost more than the rest of the call. */
export async function execIn(api: Api, pod: ObjectKey, words: string[], input?: string | Buffer): Promise<string> {
  const { namespace = "", name } = pod;
  const container = (await api.get(pods, pod))?.spec?.containers[0]?.name ?? "";
  await using host = podHost(api.connection, { namespace, name, container });
  const { code, stdout, stderr } = await host.exec(words, { keepBytes: 2 ** 24, ...(input && { input }) });
  if (code !== 0) throw new Error(`${words.join(" ")} exited with ${code} in ${namespace}/${name}: ${stderr}`);
  return stdout.trim();
}

/** The running pod of a service in the namespace envop-demo. */
export async function demoPod(api: Api, labelSelector: string): Promise<Pod> {
  const { items } = await api.list(pods, { namespace: "envop-demo", labelSelector });
  const pod = items.find(({ metadata, status }) => status?.phase === "Running" && !metadata.deletionTimestamp);
  if (!pod) throw new Error(`no pod with ${labelSelector} is running`);
  return pod;
}
