import { digest } from "../../../crds/names.ts";
import type { KubevirtBackend } from "../../../crds/kubevirt.ts";
import type { Draft } from "../../../crds/object.ts";
import type { Secret } from "../../../kube/resources.ts";
import { environmentPods, type SharedPolicy } from "../../isolation.ts";
import { markedMetadata } from "../../marked-objects.ts";
import type { Subject } from "../../provider.ts";
import type { Size } from "../backend.ts";
import { sshPort } from "../site.ts";
import { formatBytes } from "../size.ts";
import { type DataVolume, type VirtualMachine, virtualMachines } from "./resources.ts";

export interface Details extends Pick<KubevirtBackend, "storageClassName" | "nodeSelector" | "tolerations"> {
  source: KubevirtBackend["images"][number]["source"];
  deviceName?: string | undefined;
  priorityClassName?: string | undefined;
}

type Keys = Record<"machine" | "disk" | "seed", { namespace: string; name: string }>;

/** The DataVolume and its claim share a name, as do the VirtualMachine and its instance. */
export function keysOf({ namespace, mark: { instance } }: Subject): Keys {
  return {
    machine: { namespace, name: instance },
    disk: { namespace, name: `${instance}-disk` },
    seed: { namespace, name: `${instance}-seed` },
  };
}

export function machineManifest(subject: Subject, details: Details, size: Size): Draft<VirtualMachine> {
  const { machine, disk, seed } = keysOf(subject);
  const { source, deviceName, storageClassName, priorityClassName, nodeSelector, tolerations } = details;
  const metadata = markedMetadata(subject, machine.name);
  const { labels } = metadata;
  const storage = { storageClassName, resources: { requests: { storage: formatBytes(size.diskBytes) } } };
  const devices = {
    disks: ["root", "seed"].map((name) => ({ name, disk: { bus: "virtio" } })),
    // With no list of ports, all are forwarded, so `serves` can change without a new VM.
    interfaces: [{ name: "pod", masquerade: {}, macAddress: macAddressOf(subject) }],
    rng: {},
    ...(deviceName && { gpus: Array.from({ length: size.gpus }, (_, index) => ({ name: `gpu${index}`, deviceName })) }),
  };
  const spec = {
    domain: { cpu: { cores: size.cpu }, memory: { guest: formatBytes(size.memoryBytes) }, devices },
    networks: [{ name: "pod", pod: {} }],
    volumes: [
      { name: "root", dataVolume: { name: disk.name } },
      { name: "seed", cloudInitNoCloud: { secretRef: { name: seed.name } } },
    ],
    priorityClassName,
    nodeSelector,
    tolerations,
    // Time for the guest to write out its caches when it is stopped.
    terminationGracePeriodSeconds: 60,
  };
  return {
    metadata,
    spec: {
      runStrategy: "Always",
      dataVolumeTemplates: [{ metadata: { name: disk.name, labels }, spec: { ...diskSource(source), storage } }],
      template: { metadata: { labels }, spec },
    },
  };
}

/** KubeVirt would pick a new one at each start, while cloud-init has set the network up for the first. */
function macAddressOf({ mark }: Subject): string {
  return `02${digest(`${mark.installation}/${mark.instance}`, 10).replace(/../g, ":$&")}`;
}

function diskSource({ url = "", dataSource }: Details["source"]): Omit<DataVolume["spec"], "storage"> {
  if (dataSource) return { sourceRef: { kind: "DataSource", ...dataSource } };
  return { source: url.startsWith("docker:") ? { registry: { url } } : { http: { url } } };
}

/** The VM owns it, so it cannot be left behind, and the operator needs no right to list Secrets to be sure of that. */
export function seedManifest(subject: Subject, { metadata }: VirtualMachine, userData: string): Draft<Secret> {
  const { apiVersion, kind } = virtualMachines;
  return {
    metadata: {
      ...markedMetadata(subject, keysOf(subject).seed.name),
      ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }],
    },
    immutable: true,
    stringData: { userdata: userData },
  };
}

/** A port-forward reaches the VM as a connection from one of virt-api's pods. */
export function sshFromVirtApi(installedIn = "kubevirt"): SharedPolicy {
  const virtApi = {
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": installedIn } },
    podSelector: { matchLabels: { "kubevirt.io": "virt-api" } },
  };
  const podSelector = { ...environmentPods, matchLabels: { "kubevirt.io": "virt-launcher" } };
  const ingress = [{ from: [virtApi], ports: [{ protocol: "TCP", port: sshPort }] }];
  return {
    name: `environment-operator-ssh-from-${installedIn}`,
    spec: { podSelector, policyTypes: ["Ingress"], ingress },
  };
}
