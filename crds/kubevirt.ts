import * as z from "zod";
import { described, keyedBy, objectName, quantity, text } from "./fields.ts";
import { imageCatalogue } from "./gpu-vm.ts";
import { repoCopyOptions } from "./repo-copy.ts";

const { images, defaultImage } = imageCatalogue({
  source: z
    .object({
      url: text(2048, "A container disk as docker://REFERENCE, or a disk file's http or https URL.")
        .regex(/^(docker|https?):\/\/.+$/)
        .optional(),
      dataSource: z
        .object({ namespace: text(63, "Its namespace."), name: objectName("Its name.") })
        .describe("A CDI DataSource to clone, which is faster than a download.")
        .optional(),
    })
    .meta(
      described("What each VM's disk is filled from.", {
        rule: "has(self.url) != has(self.dataSource)",
        message: "set one of url, dataSource",
      }),
    ),
  size: quantity("The image's virtual size. A smaller disk is raised to it.").optional(),
});

const gpu = z
  .object({
    type: text(253, "How Environments name it in gpuType."),
    deviceName: text(253, "Its resourceName in KubeVirt's permittedHostDevices, such as nvidia.com/GH100_H100_PCIE."),
  })
  .describe("A kind of GPU.");

export const kubevirtBackend = z
  .object({
    images,
    defaultImage,
    gpus: z
      .array(gpu)
      .max(64)
      .meta(keyedBy("type", "The kinds of GPU that VMs may have. The first is the default."))
      .optional(),
    priorityClassNames: z
      .array(objectName("A PriorityClass."))
      .max(64)
      .describe("Those that Environments may ask for. Default: none.")
      .optional(),
    storageClassName: objectName("The StorageClass of the disks. Default: the cluster's.").optional(),
    nodeSelector: repoCopyOptions.shape.nodeSelector,
    tolerations: repoCopyOptions.shape.tolerations,
    installedIn: text(63, "KubeVirt's own namespace, from which SSH is admitted. Default kubevirt.").optional(),
  })
  .describe("VMs on this cluster's nodes, each in its Environment's namespace. It needs KubeVirt and CDI.");

export type KubevirtBackend = z.infer<typeof kubevirtBackend>;
