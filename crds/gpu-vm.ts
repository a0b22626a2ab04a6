import * as z from "zod";
import { absolutePath, described, duration, keyedBy, objectName, quantity, text } from "./fields.ts";

const gpus = (description: string): z.ZodInt32 => z.int32().min(0).max(64).describe(description);
const cpu = (description: string): z.ZodInt32 => z.int32().min(1).max(1024).describe(description);

const size = {
  gpus: gpus("How many GPUs. Default 0.").optional(),
  gpuType: text(253, "The kind of GPU, as the back end names it. Default: the back end's choice.").optional(),
  cpu: cpu("How many virtual CPUs. Default 2.").optional(),
  memory: quantity("How much memory. Default 8Gi.").optional(),
  disk: quantity("The disk's size. Default 10Gi. It is raised to the image's size.").optional(),
};

const file = z
  .object({
    path: absolutePath("Where the file goes, outside the root."),
    content: z.string().max(65_536).describe("The file's text.").optional(),
    secretKeyRef: z
      .object({ name: objectName("A Secret in this namespace."), key: text(253, "The key in the Secret.") })
      .describe("A Secret that holds the file. Only the VM's account, and root, can read such a file.")
      .optional(),
  })
  .meta(
    described("A file.", {
      rule: "has(self.content) != has(self.secretKeyRef)",
      message: "set one of content, secretKeyRef",
    }),
  );

export const gpuVmOptions = z
  .object({
    backendName: objectName("The EnvironmentBackend. Default: the only VM one that allows this namespace.").optional(),
    image: text(63, "The name of one of the back end's images, which may have its own default sizes.").optional(),
    ...size,
    priorityClassName: objectName("The VM's PriorityClass, on a back end in the cluster.").optional(),
    capacityType: z
      .enum(["OnDemand", "Spot"])
      .describe("On a cloud back end. Default OnDemand. An interrupted Spot VM stops, and keeps its disk.")
      .optional(),
    files: z
      .array(file)
      .max(32)
      .meta(keyedBy("path", "Files that are written each time the machine starts, before setup and start."))
      .optional(),
  })
  .meta(described("A virtual machine, with or without GPUs."));

const image = {
  name: text(63, "How Environments name this image."),
  defaults: z.object(size).describe("Sizes for an Environment that sets none.").optional(),
  bootTimeout: duration("How long a running VM may take to finish cloud-init and answer. Default 10m.").optional(),
};

/** The fields that every kind of VM back end has. `reference` is how the kind itself names an image. */
export function imageCatalogue<Reference extends z.ZodRawShape>(
  reference: Reference,
): {
  images: z.ZodArray<z.ZodObject<typeof image & Reference>>;
  defaultImage: z.ZodOptional<z.ZodString>;
} {
  return {
    images: z
      .array(z.object({ ...image, ...reference }).describe("A Linux image with cloud-init, sshd and sudo."))
      .min(1)
      .max(64)
      .meta(keyedBy("name", "The only images that may be booted.")),
    defaultImage: text(63, "The image for an Environment that names none. Default: the first.").optional(),
  };
}

/** Part of a back end's `limits`. */
export const vmLimits = {
  gpusPerNamespace: z
    .int32()
    .min(0)
    .describe("For VMs. Those of suspended and kept environments count. Default: any number.")
    .optional(),
  largestVm: z
    .object({
      gpus: gpus("The most GPUs.").optional(),
      cpu: cpu("The most virtual CPUs.").optional(),
      memory: quantity("The most memory.").optional(),
      disk: quantity("The largest disk.").optional(),
    })
    .describe("The most that one VM may ask for. An Environment that asks for more is refused.")
    .optional(),
};

export type GpuVmOptions = z.infer<typeof gpuVmOptions>;
export type VmFile = z.infer<typeof file>;
export type VmImage = z.infer<z.ZodObject<typeof image>>;
