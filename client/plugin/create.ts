import { randomBytes } from "node:crypto";
import { messageOf } from "../../base/errors.ts";
import type { EnvironmentSpec } from "../../crds/environment-spec.ts";
import type { Environment } from "../../crds/environment.ts";
import { requestKey, stem } from "../../crds/names.ts";
import { isApiError } from "../../kube/connection.ts";
import type { Client } from "../client.ts";
import { forkSpec } from "../create.ts";
import type { EnvironmentClient } from "../environment-client.ts";
import { templateSpec } from "../template.ts";
import { describeDeletion } from "./delete.ts";
import type { Flags } from "./flags.ts";
import { printObjects, scopeOf } from "./objects.ts";
import { remark, say } from "./output.ts";
import { clientFor, environmentFor } from "./session.ts";
import { interruption } from "./signals.ts";
import { labelsFrom, providerMeant, type SpecFlags, specFrom } from "./spec-from-flags.ts";
import { awaitReady, exitCodeFor, onEach } from "./waiting.ts";

type CreateFlags = Flags & SpecFlags & { count?: number; labels?: string[] };

interface Wanted {
  name: string;
  labels: Record<string, string> | undefined;
  spec: EnvironmentSpec;
}

/** No name holds a colon or a slash, so the name may be left out, or come second. */
export async function create(
  first: string | undefined,
  second: string | undefined,
  flags: CreateFlags,
): Promise<number> {
  const given = [first, second].filter((word) => word !== undefined);
  const [url, ...moreUrls] = given.filter((word) => /[:/]/.test(word));
  const [name, ...moreNames] = given.filter((word) => !/[:/]/.test(word));
  if (moreUrls.length + moreNames.length > 0) throw new Error("create takes one name and one git URL, at most");
  if (url && !url.includes(":"))
    throw new Error(
      `"${url}" is not a git URL, such as https://HOST/REPO.git; to bring in local files, use kubectl env cp`,
    );
  const about = url?.replace(/(\.git)?\/*$/, "").replace(/.*[:/]/, "") ?? flags.template ?? "scratch";
  const client = clientFor(flags);
  const spec = specFrom({ ...flags, provider: providerMeant(flags, await templateSpec(client, flags.template)) }, url);
  return make(client, name ?? inventedName(about), spec, flags);
}

export async function fork(from: string, name: string | undefined, flags: CreateFlags): Promise<number> {
  const client = clientFor(flags);
  const origin = await environmentFor(client, from).get();
  const template = origin.spec.provider ? undefined : await templateSpec(client, origin.spec.templateName, true);
  const changes = specFrom({ ...flags, provider: providerMeant(flags, template ?? origin.spec) });
  return make(client, name ?? inventedName(origin.metadata.name), forkSpec(origin, changes), flags);
}

function inventedName(about: string): string {
  const words = about.toLowerCase().match(/[a-z0-9]+/g) ?? ["env"];
  return `${stem(words.join("-"), 40)}-${randomBytes(3).toString("hex")}`;
}

async function make(client: Client, name: string, spec: EnvironmentSpec, flags: CreateFlags): Promise<number> {
  const { count, output, dryRun = "none" } = flags;
  if (!/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/.test(name))
    throw new Error(`"${name}" cannot be a name; use lower-case letters, digits and '-'`);
  const labels = flags.labels && labelsFrom(flags.labels);
  const suffixes = count === undefined ? [""] : Array.from({ length: count }, (_, at) => `-${at + 1}`);
  const wanted = suffixes.map((suffix): Wanted => {
    return { name: name + suffix, labels, spec: { ...spec, branch: spec.branch && spec.branch + suffix } };
  });

  if (dryRun !== "none") return rehearse(client, wanted, flags);
  const interrupted = interruption();
  const made: EnvironmentClient[] = [];
  try {
    for (const each of wanted) made.push(await client.create({ ...each, signal: interrupted }));
  } catch (error) {
    if (!interrupted.aborted) remark(`error: ${refusal(error, wanted[made.length]?.name, flags)}`);
    return cancel(made, flags);
  }

  if (!output) for (const each of made) say(`${each.name} created`);
  const failed = flags.wait ? await awaitReady(made, flags, interrupted) : [];
  if (interrupted.aborted) return cancel(made, flags);
  if (output) await printObjects(made.flatMap(latestOf), output, count === undefined);
  hint(made, failed, flags);
  return exitCodeFor(failed);
}

async function rehearse(client: Client, wanted: Wanted[], { dryRun, output, count }: CreateFlags): Promise<number> {
  const objects = await Promise.all(
    wanted.map(async ({ name, labels, spec }) => {
      if (dryRun === "client") return [{ metadata: { name, namespace: client.namespace, labels }, spec }];
      return latestOf(await client.create({ name, labels, spec, dryRun: true }));
    }),
  );
  if (output) await printObjects(objects.flat(), output, count === undefined);
  else for (const { name } of wanted) say(`${name} created (${dryRun === "server" ? "server " : ""}dry run)`);
  return 0;
}

function latestOf({ latest }: EnvironmentClient): Environment[] {
  return latest ? [latest] : [];
}

function refusal(error: unknown, name: string | undefined, flags: Flags): string {
  if (!isApiError(error, 409)) return messageOf(error);
  return `there is an Environment "${name}" already; choose another name, or see kubectl env describe ${name}${scopeOf(flags)}`;
}

/** Removes all that this command made. */
async function cancel(made: EnvironmentClient[], flags: Flags): Promise<number> {
  if (made.length === 0) return 1;
  remark(`Cancelling: removing ${made.length > 1 ? `all ${made.length}` : made[0]?.name}`);
  await onEach(
    made,
    { ...flags, wait: true },
    {
      hasSteps: false,
      async run(environment, options) {
        const { metadata, spec, status } = await environment.get();
        // One that was Ready while others were not may hold somebody's work by now. A fork's inherited work is not that.
        const isUnusedFork = spec.source?.environment && !metadata.annotations?.[requestKey("heartbeat")];
        const result = await environment.destroy({ ...options, discard: !status?.firstReadyAt || !!isUnusedFork });
        return flags.output && !result.keptAs ? undefined : describeDeletion(environment.name, result, flags);
      },
    },
  );
  return 1;
}

function hint(made: EnvironmentClient[], failed: EnvironmentClient[], flags: Flags): void {
  const target = ({ name }: EnvironmentClient): string => name + scopeOf(flags);
  const first = failed.find(({ latest }) => latest);
  if (first?.latest?.spec.provider?.plugin) remark("kubectl env providers lists the providers and their options");
  if (first) remark(`See kubectl env logs ${target(first)}, and remove it with kubectl env delete ${target(first)}`);
  else if (process.stdout.isTTY && !flags.output && made.length === 1 && made[0] && failed.length === 0)
    remark(`Next: kubectl env ${flags.wait ? "shell" : "wait"} ${target(made[0])}`);
}
