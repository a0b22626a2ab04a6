import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { keyPairOf, newKeyPair } from "../../providers/ssh-access/key-pair.ts";
import { operator } from "./operator.ts";
import { applyManifests, run } from "./run.ts";
import type { Variables } from "./shell-env.ts";

export interface SshHost {
  /** Applies the Secret and the EnvironmentBackend. It needs the chart to be installed. */
  offer(allowedNamespaces: string[]): Promise<void>;
}

/** Starts an SSH host in the cluster, or keeps the one that has this name, along with its keys. */
export async function startSshHost(name: string, image: string, env: Variables = {}): Promise<SshHost> {
  const apply = (input: string): Promise<string> => applyManifests(input, env);
  const secret = (namespace: string, stringData: object): string =>
    JSON.stringify({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name, namespace, labels: { "ssh-host": name } },
      stringData,
    });

  const stored = await run(
    ["kubectl", "--namespace=envop-demo", "get", "secret", name, "--ignore-not-found", "--output=jsonpath={.data}"],
    { env },
  );
  const keys: Record<string, string> = JSON.parse(stored || "{}");
  const keyPair = (entry: string) =>
    keys[entry] ? keyPairOf(Buffer.from(keys[entry], "base64").toString()) : newKeyPair();
  const [host, login] = [keyPair("host_key"), keyPair("login")];
  const manifests = await readFile(join(import.meta.dirname, "manifests", "ssh.yaml"), "utf8");
  const hostSecret = secret("envop-demo", {
    host_key: host.privateKey,
    login: login.privateKey,
    "login.pub": login.publicKey,
  });
  await apply(`---\n${hostSecret}\n---\n${manifests.replaceAll("HOST_NAME", name).replace("SERVICES_IMAGE", image)}`);

  return {
    async offer(allowedNamespaces) {
      const address = `${name}.envop-demo.svc.cluster.local`;
      const entry = {
        name: "box",
        address,
        user: "dev",
        hostKeys: [host.publicKey],
        allowedPaths: ["/home/dev/checkouts"],
        shared: true,
      };
      const spec = { allowedNamespaces, ssh: { secretName: name, hosts: [entry] } };
      const backend = {
        apiVersion: "envop.dev/v1alpha1",
        kind: "EnvironmentBackend",
        metadata: { name, labels: { "ssh-host": name } },
        spec,
      };
      await apply(`${secret(operator.namespace, { identity: login.privateKey })}\n${JSON.stringify(backend)}`);
    },
  };
}
