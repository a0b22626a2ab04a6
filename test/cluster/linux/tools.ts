import { readFile } from "node:fs/promises";
import { helmVersion, kubernetesVersion } from "../versions.ts";
import { cachedDir } from "./cache.ts";
import { condaEnvironment } from "./conda.ts";
import { installPackages, unpackPackages } from "./packages.ts";

const debianPackages = ["debian-archive-keyring", "iproute2", "mmdebstrap", "nftables", "openssl", "slirp4netns"];

// Installing containerd would replace the one that Docker ships. buildah will not start without netavark.
const unpackedPackages = ["containerd", "netavark"];

const condaPackages = [
  ...["server", "node", "client"].map((part) => `kubernetes-${part}=${kubernetesVersion}`),
  `kubernetes-helm=${helmVersion}`,
  "etcd=3.4",
  "coredns=1.8",
  "runc=1.4",
  "crun=1.27",
  "cni-plugins=1.3",
  "buildah=1.43",
  "shellcheck=0.11",
];

export interface Tools {
  /** The prefix of the conda environment. */
  readonly conda: string;
  /** The root of the Debian packages that are unpacked and not installed. */
  readonly unpacked: string;
}

export async function installTools(): Promise<Tools> {
  const release = await readFile("/etc/os-release", "utf8");
  const [conda, unpacked] = await Promise.all([
    condaEnvironment("tools", condaPackages),
    cachedDir("unpacked", [release, unpackedPackages], (dir) => unpackPackages(unpackedPackages, dir)),
    installPackages(debianPackages),
  ]);
  return { conda, unpacked };
}
