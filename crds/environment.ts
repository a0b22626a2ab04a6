import * as z from "zod";
import { type EnvironmentSpec, environmentSpec, fixedFields, startFields } from "./environment-spec.ts";
import { type EnvironmentStatus, environmentStatus } from "./environment-status.ts";
import { type CelRule, described } from "./fields.ts";
import type { Metadata } from "./object.ts";

export interface Environment {
  metadata: Metadata & { namespace: string };
  spec: EnvironmentSpec;
  status?: EnvironmentStatus;
}

function unchangedWhen(condition: string, why: string): (field: string) => CelRule {
  return (field) => {
    // Comparing the optionals themselves would be shorter, but the API server cannot bound the cost of that.
    const isSet = (object: string): string => `${object}.?spec.?${field.replaceAll(".", ".?")}.hasValue()`;
    const isEqual = `self.spec.${field} == oldSelf.spec.${field}`;
    return {
      rule: `!(${condition}) || (${isSet("self")} ? ${isSet("oldSelf")} && ${isEqual} : !${isSet("oldSelf")})`,
      message: `spec.${field} cannot change ${why}`,
      fieldPath: `.spec.${field}`,
    };
  };
}

const oldPhase = "oldSelf.?status.?phase.orValue('')";
const timers = ["provisionTimeout", "ttl", "idleTimeout", "retireGrace"].map((timer) => `lifetime.${timer}`);

const isOnSshHost = "self.?spec.?provider.?sshHost.hasValue()";
const sshMode = "self.?spec.?provider.?sshHost.?mode.orValue('Copy')";

const git = "self.?spec.?source.?git";

/** A field that would be ignored, or that lacks another, is refused. With a template, the merged spec is checked later. */
const completeSpecRules: CelRule[] = [
  { rule: `!${git}.hasValue() || has(self.spec.source.git.url)`, message: "source.git needs url" },
  {
    rule: `!${git}.?exposeCredentials.orValue(false) || has(self.spec.source.git.secretName)`,
    message: "exposeCredentials needs secretName",
  },
  {
    rule: "!self.?spec.?source.?exclude.hasValue() || has(self.spec.source.environment) || has(self.spec.source.volume) || has(self.spec.source.path)",
    message: "exclude applies only to a copy: set environment, volume or path",
  },
  { rule: `${isOnSshHost} || !self.?spec.?source.?path.hasValue()`, message: "source.path needs provider.sshHost" },
  {
    rule: `${isOnSshHost} || self.?spec.?provider.?gpuVm.hasValue() || !self.?spec.?authorizedKeys.hasValue()`,
    message: "authorizedKeys needs a provider with SSH; a pod is reached under your Kubernetes permissions",
  },
  {
    rule: `${sshMode} == 'Copy' || (self.?spec.?source.?path.hasValue() && !has(self.spec.source.exclude))`,
    message: "modes Worktree and Attach need source.path, and take no exclude",
  },
  {
    rule: `${sshMode} != 'Attach' || !(has(self.spec.branch) || has(self.spec.setup) || has(self.spec.start))`,
    message: "mode Attach changes nothing in the directory and stops no process, so it takes no branch, setup or start",
  },
];

export const environmentSchema = z
  .object({
    spec: environmentSpec.meta({ description: "What is wanted. Every field is optional.", default: {} }).optional(),
    status: environmentStatus.meta({ description: "What is so. Only the operator writes it.", default: {} }).optional(),
  })
  .meta(
    described(
      "A private place to work: a root directory on one machine, with a life.",
      {
        rule: "self.?spec.?source.?environment.orValue('') != self.metadata.name",
        message: "an environment cannot be a fork of itself",
        fieldPath: ".spec.source.environment",
      },
      ...completeSpecRules.map(({ rule, message }) => ({
        rule: `self.?spec.?templateName.hasValue() || ${rule}`,
        message,
      })),
      ...fixedFields.map(
        unchangedWhen(
          "oldSelf.?status.?firstReadyAt.hasValue()",
          "after the first Ready, because the files were made from it; create another Environment, or fork this one",
        ),
      ),
      ...[...fixedFields, ...startFields, "state", "authorizedKeys", ...timers].map(
        unchangedWhen(
          `${oldPhase} in ['Destroying', 'Destroyed']`,
          "once the environment is being destroyed, which is final; delete it and create it again",
        ),
      ),
      ...["teardown", "unsavedWork"].map(
        unchangedWhen(`${oldPhase} == 'Destroyed'`, "once the environment is Destroyed; delete it and create it again"),
      ),
    ),
  );
