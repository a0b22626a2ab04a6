import type { Draft } from "../../../crds/object.ts";
import type { Pod } from "../../../kube/resources.ts";
import { type VirtualMachineInstance, virtualMachineInstances } from "../../../providers/gpu-vm/kubevirt/resources.ts";
import { bytesIn, mebibyte } from "../../../providers/gpu-vm/size.ts";
import { type GuestName, imaginaryGpu } from "../catalogue.ts";
import { childOf } from "./ownership.ts";

export function launcherName(machine: string): string {
  return `virt-launcher-${machine}`;
}

export interface Boot {
  guest: GuestName;
  image: string;
  /** cloud-init runs once for each of these. */
  instanceId: string;
}

/** The pod in which a guest runs. It passes Pod Security `restricted`. */
export function launcherPod(run: VirtualMachineInstance, { guest, image, instanceId }: Boot): Draft<Pod> {
  const { domain, volumes, priorityClassName, nodeSelector, tolerations, terminationGracePeriodSeconds } = run.spec;
  const { name } = run.metadata;
  const memory = bytesIn(domain.memory.guest) / mebibyte;
  const devices = Object.groupBy(domain.devices.gpus ?? [], ({ deviceName }) => deviceName);
  delete devices[imaginaryGpu];
  const limits = Object.fromEntries(Object.entries(devices).map(([device, all]) => [device, String(all?.length)]));
  const mounts = guest === "debian" ? { disk: "/disk" } : { disk: "/workspace", run: "/run/envop" };
  const container = {
    name: "compute",
    image,
    command:
      guest === "debian"
        ? ["bash", "/launch", name, instanceId, String(domain.cpu.cores), String(memory)]
        : ["catatonit", "--", "sh", "/opt/stand-in/light-guest.sh"],
    // Among dozens of pods, an emulated guest with no share of the processors would never finish booting.
    resources: { limits, requests: { memory: domain.memory.guest, ...(guest === "debian" && { cpu: "500m" }) } },
    volumeMounts: Object.entries({ ...mounts, seed: "/seed" }).map(([volume, mountPath]) => ({
      name: volume,
      mountPath,
    })),
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
  };
  const claimName = volumes.find((each) => each.dataVolume)?.dataVolume?.name ?? "";
  const secretName = volumes.find((each) => each.cloudInitNoCloud)?.cloudInitNoCloud?.secretRef.name;
  return {
    metadata: childOf(virtualMachineInstances, run, launcherName(name), {
      ...run.metadata.labels,
      "kubevirt.io": "virt-launcher",
    }),
    spec: {
      containers: [container],
      volumes: [
        { name: "disk", persistentVolumeClaim: { claimName } },
        { name: "seed", secret: { secretName } },
        { name: "run", emptyDir: { medium: "Memory" } },
      ],
      priorityClassName,
      nodeSelector,
      tolerations,
      terminationGracePeriodSeconds,
      restartPolicy: "Never",
      automountServiceAccountToken: false,
      securityContext: {
        runAsNonRoot: true,
        runAsUser: 1000,
        runAsGroup: 1000,
        fsGroup: 1000,
        fsGroupChangePolicy: "OnRootMismatch",
        seccompProfile: { type: "RuntimeDefault" },
        sysctls: [{ name: "net.ipv4.ip_unprivileged_port_start", value: "0" }],
      },
    },
  };
}
