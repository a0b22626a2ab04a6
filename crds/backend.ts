import * as z from "zod";
import { ec2Backend } from "./ec2.ts";
import { conditions, observedGeneration } from "./environment-status.ts";
import { described, text } from "./fields.ts";
import { vmLimits } from "./gpu-vm.ts";
import { kubevirtBackend } from "./kubevirt.ts";
import type { Metadata } from "./object.ts";
import { hostStatus, sshBackend } from "./ssh.ts";

const kinds = { ssh: sshBackend.optional(), kubevirt: kubevirtBackend.optional(), ec2: ec2Backend.optional() };

export type BackendKind = keyof typeof kinds;
const backendKinds = Object.keys(kinds) as BackendKind[];

const backendSpec = z
  .object({
    allowedNamespaces: z
      .array(text(63, "A namespace, or * for all."))
      .max(256)
      .describe("The namespaces whose Environments may use this back end. Taking one away leaves its environments be."),
    limits: z
      .object({
        environmentsPerNamespace: z
          .int32()
          .min(0)
          .describe("Suspended and kept ones count. Default: any number.")
          .optional(),
        ...vmLimits,
      })
      .describe("What one namespace may have. An Environment past a limit waits.")
      .optional(),
    ...kinds,
  })
  .meta(
    described(
      "Machines that an admin offers.",
      {
        rule: `${backendKinds.map((kind) => `(has(self.${kind}) ? 1 : 0)`).join(" + ")} == 1`,
        message: `set one of ${backendKinds.join(", ")}`,
      },
      {
        rule: backendKinds.map((kind) => `has(self.${kind}) == has(oldSelf.${kind})`).join(" && "),
        message: "a back end cannot change its kind",
      },
      {
        rule: "!has(self.ssh) || !(self.?limits.?gpusPerNamespace.hasValue() || self.?limits.?largestVm.hasValue())",
        message: "limits.gpusPerNamespace and limits.largestVm are for back ends that run VMs",
      },
      {
        rule: "!has(self.ssh) || (size(self.allowedNamespaces) <= 1 && !('*' in self.allowedNamespaces)) || self.ssh.hosts.all(h, has(h.__namespace__) || h.?shared.orValue(false))",
        message:
          "environments that share a Unix account can read each other, so with several allowed namespaces each host needs namespace, or shared: true",
      },
    ),
  );

const backendStatus = z.object({
  observedGeneration,
  conditions,
  hosts: z.array(hostStatus).max(128).describe("Each SSH host, as it was last found.").optional(),
});

export const backendSchema = z
  .object({ spec: backendSpec, status: backendStatus.meta({ description: "What is so.", default: {} }).optional() })
  .describe(
    "Machines outside a namespace on which environments can be made. Its Secrets are in the operator's namespace.",
  );

export type BackendStatus = z.infer<typeof backendStatus>;

export interface Backend {
  metadata: Metadata;
  spec: z.infer<typeof backendSpec>;
  status?: BackendStatus;
}
