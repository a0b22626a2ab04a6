import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { K3sContainer } from "@testcontainers/k3s";
import { type Backend, buildArgFlags, imageReference } from "../backend.ts";
import { digestOf } from "../digest.ts";
import { kubeconfigOf } from "../paths.ts";
import { pipe, run, succeeds, waitUntil } from "../run.ts";
import { kubernetesVersion } from "../versions.ts";
import { downloadTools } from "./tools.ts";

const k3sImage = `docker.io/rancher/k3s:v${kubernetesVersion}-k3s1`;

const serverCommand = [
  "server",
  "--disable=traefik,servicelb,metrics-server,local-storage",
  "--disable-network-policy",
  "--node-name=node1",
  "--kubelet-arg=max-pods=250",
  // Docker's disk is the user's, however full, and a collected image could not be pulled again.
  "--kubelet-arg=eviction-hard=memory.available<100Mi",
  "--kubelet-arg=image-gc-high-threshold=100",
  ...["kube-controller-manager", "kube-scheduler"].flatMap((component) => [
    `--${component}-arg=kube-api-qps=500`,
    `--${component}-arg=kube-api-burst=1000`,
  ]),
];

/** The library shares the machine's cgroups with k3s, where two kubelets would kill each other's pods. */
class K3sInOwnCgroup extends K3sContainer {
  constructor(image: string) {
    super(image);
    Object.assign(this.hostConfig, { CgroupnsMode: undefined, Binds: undefined });
  }
}

/** Runs k3s in a privileged container. The node always has a route out, since k3s pulls images of its own. */
export function dockerBackend(): Backend {
  return {
    name: "docker",
    installTools: downloadTools,

    async buildImage({ name, context, target, args = {} }) {
      // An attestation holds the time of the build, which would give every build a new id.
      const env = { BUILDX_NO_DEFAULT_ATTESTATIONS: "1" };
      const flags = [...buildArgFlags(args), ...(target ? [`--target=${target}`] : [])];
      const id = await run(["docker", "build", "--quiet", ...flags, context], { env });
      const image = imageReference(name, id);
      await run(["docker", "tag", id, image]);
      return image;
    },

    isRunning: async (dir) =>
      existsSync(kubeconfigOf(dir)) && (await succeeds(["docker", "exec", containerOf(dir), "true"])),

    async boot(dir, { diesWithCaller }) {
      const node = await new K3sInOwnCgroup(k3sImage)
        .withName(containerOf(dir))
        .withCommand(serverCommand)
        .withAutoCleanup(diesWithCaller)
        .start();
      const inNode = ["docker", "exec", containerOf(dir)] as const;
      // The volume provisioner's mounts must propagate to the kubelet.
      await run([...inNode, "mount", "--make-rshared", "/"]);
      await waitUntil("the controllers run", () => succeeds([...inNode, "kubectl", "get", "serviceaccount/default"]));
      await writeFile(kubeconfigOf(dir), node.getKubeConfig(), { mode: 0o600 });
    },

    async loadImage(dir, image) {
      const ctr = ["docker", "exec", "--interactive", containerOf(dir), "ctr", "--namespace=k8s.io"] as const;
      if (await run([...ctr, "images", "list", "--quiet", `name==${image}`])) return;
      await pipe(["docker", "save", image], [...ctr, "images", "import", "-"]);
    },

    async halt(dir) {
      const container = await run(["docker", "ps", "--all", "--quiet", `--filter=name=${containerOf(dir)}`]);
      if (container) await run(["docker", "rm", "--force", "--volumes", container]);
    },
  };
}

function containerOf(dir: string): string {
  return `envop-${digestOf(dir)}`;
}
