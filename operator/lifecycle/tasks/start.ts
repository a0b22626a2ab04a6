import { setTimeout as sleep } from "node:timers/promises";
import { scoped } from "../../../base/abort.ts";
import { PermanentError } from "../../../base/errors.ts";
import type { Endpoint } from "../../../crds/environment-status.ts";
import type { Instance, InstanceSpec } from "../../../crds/instance.ts";
import { type Call, inStep } from "../../../providers/progress.ts";
import { endpointOf, waitForCard } from "../../../providers/workspace/endpoint.ts";
import { runStart } from "../../../providers/workspace/hooks.ts";
import { recordBaseline } from "../../../providers/workspace/survey.ts";
import type { Workspace } from "../../../providers/workspace/workspace.ts";
import type { JobCall } from "../jobs.ts";
import { Machine } from "../machine.ts";
import type { Outcome } from "../world.ts";
import { deliverInputs, readInputs } from "./inputs.ts";
import { openMachine } from "./open-machine.ts";
import { planPreparation } from "./prepare-root.ts";
import { provisioning } from "./provisioning.ts";
import type { Services } from "./services.ts";

export function start(services: Services, instance: Instance, call: JobCall): Promise<Outcome> {
  return provisioning(services, instance, call, async () => {
    await pauseIfCrashing(instance.spec, call);
    return scoped(call.signal, (signal) => startOnce(services, instance, { ...call, signal }));
  });
}

async function pauseIfCrashing(
  { life: { shortRuns = 0, since } }: InstanceSpec,
  { signal, progress }: JobCall,
): Promise<void> {
  const pauseMs = Date.parse(since) + Math.min(1000 * 2 ** (shortRuns - 3), 60_000) - Date.now();
  if (shortRuns < 3 || pauseMs <= 0) return;
  progress.waiting("Restarting", `the machine has died ${shortRuns} times in a row soon after starting`);
  await sleep(pauseMs, undefined, { signal });
  progress.clearWaiting();
}

/** Every step can be done again: each finds what an earlier try, or an earlier operator, left. */
async function startOnce(services: Services, instance: Instance, call: Call): Promise<Outcome> {
  const record = instance.spec;
  const machine = new Machine(services.providers, instance);
  const { provider, subject } = machine;
  const own = await readInputs(services.api, record, call.progress);
  const preparation = subject.hasFiles ? undefined : await planPreparation(services, record, machine, own, call);
  const inputs = preparation?.inputs ?? own;

  await using running = await inStep(call, "machine", "Start the machine", () =>
    openMachine(machine, call, (made) => deliverInputs(machine.workspace(made), record, inputs, call.signal)),
  );
  const readiness = running.opened;
  const workspace = machine.workspace(running.handle);
  if (subject.hasFiles && readiness === "empty") {
    throw new PermanentError("Missing", "the volume no longer holds the environment's files; restore it and retry");
  }
  await preparation?.run(workspace, running, readiness === "empty");
  const handle = await running.confirmed;
  // Should we lose sight of the machine once start is running, all that it writes counts as work.
  const takesBaseline = preparation !== undefined && handle.managed;
  let root = takesBaseline ? await recordBaseline(workspace, call.signal) : undefined;
  if (await startServers(workspace, record, call)) {
    root = takesBaseline ? await recordBaseline(workspace, call.signal, { again: true }) : undefined;
  }
  const [summary, keys, baseUrl] = await Promise.all([
    root && !provider.summarize ? { label: provider.label, ...root } : machine.summarize(call, handle),
    machine.authorize(record.wantedKeys ?? [], call, handle),
    provider.expose?.({ ...subject, handle }, call),
  ]);
  return { is: "started", handle, summary, keys, endpoint: await awaitServer(workspace, record, baseUrl, call) };
}

/** This is the last step, so that Ready follows the card at once. */
async function awaitServer(
  workspace: Workspace,
  { environment: { serves }, life }: InstanceSpec,
  baseUrl: string | undefined,
  call: Call,
): Promise<Endpoint | undefined> {
  if (!serves) return undefined;
  if (!baseUrl) throw new PermanentError("Rejected", "this provider cannot expose a port; remove spec.serves");
  const card = await inStep(call, "serves", "Wait for the environment card", () =>
    waitForCard(workspace, serves, life.turn, call),
  );
  return endpointOf(baseUrl, card, Date.now());
}

/** Resolves to whether it launched a script just now. */
async function startServers(
  workspace: Workspace,
  { environment: { start: hook }, life }: InstanceSpec,
  call: Call,
): Promise<boolean> {
  if (hook)
    return (await inStep(call, "start", "Run start", () => runStart(workspace, hook, life.turn, call))).launched;
  // An edit may have removed a start that is still running.
  if (life.firstReadyAt) await runStart(workspace, {}, life.turn, call);
  return false;
}
