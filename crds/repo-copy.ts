import * as z from "zod";
import { described, map, objectName, quantity, text } from "./fields.ts";

const toleration = z.object({
  key: text(317, "The taint's key. Leave it out, with operator Exists, to tolerate every taint.").optional(),
  operator: z.enum(["Equal", "Exists"]).describe("How the value is compared. Default Equal.").optional(),
  value: z.string().max(63).describe("The taint's value.").optional(),
  effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]).describe("Default: any effect.").optional(),
  tolerationSeconds: z.int32().describe("How long a NoExecute taint is tolerated.").optional(),
});

export const repoCopyOptions = z
  .object({
    image: text(512, "The container image. It needs sh, and git and tar for a source. Default: set by the admin.", {
      rule: "self.matches('^[A-Za-z0-9][-A-Za-z0-9_.:/@]*$')",
      message: "must be an image reference such as node:26",
    }).optional(),
    storage: z
      .object({
        size: quantity("The volume's size. Default 10Gi.").optional(),
        className: objectName("The StorageClass. Default: the cluster's default.").optional(),
      })
      .describe("The volume that holds the root and HOME.")
      .optional(),
    resources: z
      .object({
        requests: map(quantity("An amount, such as 500m or 2Gi."), "What the pod is guaranteed.").optional(),
        limits: map(quantity("An amount, such as 2 or 4Gi."), "The most that the pod may use.").optional(),
      })
      .describe("Compute resources, as in a container.")
      .optional(),
    runtimeClassName: objectName("The pod's RuntimeClass, for a sandbox such as gVisor or Kata.").optional(),
    nodeSelector: map(z.string().max(63), "Labels that the pod's node must have.").optional(),
    tolerations: z.array(toleration).max(64).describe("Taints that the pod tolerates.").optional(),
    serviceAccountName: objectName(
      "The pod's ServiceAccount, for its image pull Secrets or cloud identity. Its API token is never mounted.",
    ).optional(),
  })
  .meta(described("A pod with a PersistentVolumeClaim, in the Environment's namespace."));

export type RepoCopyOptions = z.infer<typeof repoCopyOptions>;
