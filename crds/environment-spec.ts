import * as z from "zod";
import { atMostOneOf, described, duration, keyedBy, objectName, opaque, text, withoutNul } from "./fields.ts";
import { gpuVmOptions } from "./gpu-vm.ts";
import { repoCopyOptions } from "./repo-copy.ts";
import { source, validRefName } from "./source.ts";
import { publicKey, sshHostOptions } from "./ssh.ts";

const script = z
  .string()
  .max(65_536)
  .regex(withoutNul)
  .describe("A script, run in the root by its #! line, or else by bash -e or sh -e.");

function keyRef(kind: string) {
  return z
    .object({
      name: objectName(`A ${kind} in this namespace.`),
      key: text(253, `The key in the ${kind}.`),
      optional: z.boolean().describe("Leave the variable unset when there is no such key.").optional(),
    })
    .describe(`A value from a ${kind}.`);
}

const variable = z
  .object({
    name: z
      .string()
      .max(253)
      .regex(/^[A-Za-z_][A-Za-z0-9_]*$/)
      .describe("The variable's name."),
    value: z.string().max(32_768).regex(withoutNul).describe("The value, taken literally.").optional(),
    valueFrom: z
      .object({ secretKeyRef: keyRef("Secret").optional(), configMapKeyRef: keyRef("ConfigMap").optional() })
      .meta(
        described("Where to read the value, each time the machine starts.", {
          rule: "has(self.secretKeyRef) != has(self.configMapKeyRef)",
          message: "set one of secretKeyRef, configMapKeyRef",
        }),
      )
      .optional(),
  })
  .meta(
    described("A variable.", {
      rule: "!has(self.value) || !has(self.valueFrom)",
      message: "set value or valueFrom, not both",
    }),
  );

const names = (description: string) => z.array(text(256, "A name.")).max(256).describe(description).optional();

const serves = z
  .object({
    port: z.int32().min(1).max(65_535).describe("The port of the HTTP server. Default 18765.").optional(),
    name: text(256, "The name that the card, or if it lists children one of those, must have.").optional(),
    tools: names("Tools that the card with that name must list."),
    children: names("Child environments that the card must list."),
    timeout: duration("How long to wait for the card after start. Default 5m.").optional(),
  })
  .describe("Ready waits for this environment card, and lasts only while it is served. An edit runs start again.");

const labelPart = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";

const attribution = z
  .record(
    z.string(),
    z
      .string()
      .max(63)
      .regex(new RegExp(`^(${labelPart})?$`)),
  )
  .meta({
    ...described(
      "Labels or cloud tags for all that is made, under attribution.envop.dev/. Fixed after the first Ready.",
      {
        rule: `self.all(key, key.matches('^${labelPart}$'))`,
        message: "each key must be a label name with no prefix: up to 63 letters, digits, '-', '_' and '.'",
      },
    ),
    maxProperties: 16,
  });

const lifetime = z
  .object({
    provisionTimeout: duration(
      "How long provisioning may take. Default 20m, or more where the provider or the timeouts of setup and serves need it.",
    ).optional(),
    ttl: duration(
      "Retire this long after the first Ready. Default: set by the admin, or never; for a VM, at most 3h.",
    ).optional(),
    idleTimeout: duration("Suspend after this long with no heartbeat or command. Default: never.").optional(),
    retireGrace: duration("How long a retired environment stays usable and can be revived. Default 5m.").optional(),
    afterDestroy: z
      .enum(["Keep", "Delete"])
      .describe("What becomes of this object once Destroyed. Default Keep, so that GitOps does not create it again.")
      .optional(),
  })
  .describe("Deadlines and timers.");

const providers = {
  repoCopy: repoCopyOptions.optional(),
  gpuVm: gpuVmOptions.optional(),
  sshHost: sshHostOptions.optional(),
  plugin: z
    .object({
      name: text(63, "The provider's name, as kubectl env providers lists it."),
      options: opaque<Record<string, unknown>>("Checked against the provider's own schema.").optional(),
    })
    .describe("A provider that the admin has added as a module.")
    .optional(),
};

export const environmentSpec = z.object({
  templateName: objectName(
    "An EnvironmentTemplate in this namespace to start from. Objects merge, env by name, and lists replace. Fixed after the first Ready.",
  ).optional(),
  provider: z
    .object(providers)
    .meta(
      described(
        "The kind of machine. Default repoCopy. Fixed after the first Ready.",
        atMostOneOf(...Object.keys(providers)),
      ),
    )
    .optional(),
  source: source.optional(),
  branch: text(
    255,
    "The branch to work on. It is created at the source's commit; an existing branch keeps its commits. Fixed after the first Ready.",
    validRefName,
    { rule: "self != 'HEAD'", message: "HEAD is not a branch name" },
  ).optional(),
  env: z
    .array(variable)
    .max(256)
    .meta(keyedBy("name", "Variables for setup, start, teardown and kubectl env exec. An edit runs start again."))
    .optional(),
  authorizedKeys: z
    .array(publicKey)
    .max(64)
    .describe("Public keys that may log in over SSH. An edit restarts nothing.")
    .optional(),
  setup: z
    .object({ run: script.optional(), timeout: duration("How long setup may take. Default 15m.").optional() })
    .describe("Runs once, to prepare files. Default: the repository's .envop/setup.sh. Fixed after the first Ready.")
    .optional(),
  start: z
    .object({ run: script })
    .describe("Runs each time the machine starts, and may keep running. An edit stops it and runs it again.")
    .optional(),
  teardown: z
    .object({ run: script, timeout: duration("How long teardown may take. Default 15m.").optional() })
    .describe("Runs before an environment that has been Ready is destroyed. Its failure never blocks that.")
    .optional(),
  serves: serves.optional(),
  attribution: attribution.optional(),
  state: z
    .enum(["Running", "Suspended", "Retired"])
    .describe("Default Running. Suspended keeps the files and releases compute. Retired destroys after the grace.")
    .optional(),
  lifetime: lifetime.optional(),
  unsavedWork: z
    .enum(["Keep", "Discard"])
    .describe("Default Keep: a destroy moves unsaved work to a new, suspended Environment for seven days.")
    .optional(),
});

export type EnvironmentSpec = z.infer<typeof environmentSpec>;
export type Serves = z.infer<typeof serves>;
export type Variable = z.infer<typeof variable>;

/** The fields that the machine and its files were made from. They can be corrected until the first Ready. */
export const fixedFields = ["templateName", "provider", "source", "branch", "setup", "attribution"] as const;
/** The fields that are applied by starting again on the same files. */
export const startFields = ["start", "env", "serves"] as const;
