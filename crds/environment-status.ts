import * as z from "zod";
import { keyedBy, opaque, text, time } from "./fields.ts";

export const statusLimits = { message: 2048, name: 1024, steps: 16, stepText: 512, outputLines: 20, outputLine: 300 };

const name = (description: string): z.ZodString => text(statusLimits.name, description);

export const phases = ["Provisioning", "Ready", "Suspended", "Retiring", "Failed", "Destroying", "Destroyed"] as const;
export type Phase = (typeof phases)[number];

export const handle = z
  .object({
    provider: name("The provider that made the machine."),
    root: name("The directory to work in."),
    home: name("HOME for commands."),
    stateDirectory: name("Where the operator keeps its own files beside the root."),
    runDirectory: name("Where the operator keeps files that last until the machine stops."),
    writeRoots: z.array(name("A directory.")).max(16).describe("Where an agent may write."),
    managed: z.boolean().describe("Whether the root is ours to remove."),
    persistent: z.boolean().describe("Whether the machine outlives the environment."),
    persisted: opaque<Record<string, unknown>>("What the provider needs to reach the machine again."),
  })
  .describe("How to reach the environment. A copy: editing it changes nothing.");

export const summary = z
  .object({
    label: name("The provider's name for people."),
    path: name("The root."),
    isRepo: z.boolean().describe("Whether the root is a git checkout."),
    isWorktree: z.boolean().describe("Whether the root is a linked worktree.").optional(),
    branch: name("The current branch; absent when HEAD is detached.").optional(),
    baseBranch: name("The branch that the environment started from.").optional(),
    defaultBranch: name("The remote's default branch.").optional(),
    commit: name("The current commit; absent in an empty repository.").optional(),
    dirty: z.boolean().describe("Whether there are uncommitted changes or untracked files.").optional(),
  })
  .describe("The state of the root when it was last looked at.");

export const endpoint = z
  .object({
    cardUrl: name("Where agents in the namespace find the environment card."),
    card: opaque<Record<string, unknown>>("A copy of the card, with less detail if it is over 32 KiB."),
    cardDigest: name("Changes whenever the card does."),
    cardReadAt: time("When this version of the card was first read."),
    mcpUrl: name("Where agents in the namespace reach the MCP server."),
    mcpServerName: name("The card's name."),
  })
  .describe("What the environment serves.");

const step = z.object({
  key: name("Names the step."),
  text: text(statusLimits.stepText, "What the step does."),
  state: z.enum(["Running", "Done", "Failed"]).describe("How far the step is."),
  output: z
    .array(z.string().max(statusLimits.outputLine))
    .max(statusLimits.outputLines)
    .describe("The last lines of output, while the step runs or after it fails.")
    .optional(),
});

export const steps = z
  .array(step)
  .max(statusLimits.steps)
  .describe("The steps of the latest provisioning or teardown.");

const condition = z.object({
  type: z
    .enum(["Ready", "Reconciling", "Stalled", "Resting"])
    .describe(
      "All but Ready are present only while true. Resting replaces Ready while the environment is suspended or destroyed, since kstatus takes Ready=False for work in progress.",
    ),
  status: z.enum(["True", "False"]).describe("Whether the condition holds."),
  reason: name("The cause, in one word."),
  message: text(statusLimits.message, "The cause and the way out, for people."),
  observedGeneration: z.int().describe("The generation that this was worked out from."),
  lastTransitionTime: time("When the status last changed."),
});

export const observedGeneration = z
  .int()
  .meta({ description: "The generation last acted on; -1 until then.", default: -1 })
  .optional();

export const conditions = z
  .array(condition)
  .max(3)
  .meta(keyedBy("type", "Ready, Reconciling and Stalled, as kstatus reads them."))
  .optional();

export const environmentStatus = z.object({
  phase: z.enum(phases).describe("Where the environment is in its life.").optional(),
  observedGeneration,
  observedRequests: z
    .record(z.string(), z.string().max(64))
    .meta({ description: "The request annotations that have been acted on.", maxProperties: 16 })
    .optional(),
  conditions,
  provider: name("The provider in use.").optional(),
  firstReadyAt: time("When the environment first became Ready.").optional(),
  expiresAt: time("When the environment will be retired.").optional(),
  destroysAt: time("While Retiring, when the grace ends.").optional(),
  handle: handle.optional(),
  summary: summary.optional(),
  endpoint: endpoint.optional(),
  steps: steps.optional(),
  authorizedKeys: z.array(name("A SHA256 fingerprint.")).max(128).describe("The keys that can log in now.").optional(),
  keptAs: name("The Environment that now holds this one's unsaved work.").optional(),
  leftBehind: z.array(name("A resource.")).max(16).describe("What may remain after an abandon.").optional(),
});

export type EnvironmentStatus = z.infer<typeof environmentStatus>;
export type Condition = z.infer<typeof condition>;
export type Endpoint = z.infer<typeof endpoint>;
export type Handle = z.infer<typeof handle>;
export type Step = z.infer<typeof step>;
export type Summary = z.infer<typeof summary>;
