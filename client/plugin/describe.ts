import { parseTime } from "../../base/time.ts";
import type { Environment } from "../../crds/environment.ts";
import { keptFromKey } from "../../crds/names.ts";
import { ignoring } from "../../kube/connection.ts";
import { events } from "../../kube/resources.ts";
import { describeStatus } from "../status.ts";
import type { Flags } from "./flags.ts";
import { ageOf, dirtinessOf, sourceOf } from "./list.ts";
import { oneLine, roughly, say, table } from "./output.ts";
import { clientFor, environmentFor } from "./session.ts";

export async function describe(name: string, flags: Flags): Promise<void> {
  const client = clientFor(flags);
  const environment = await environmentFor(client, name).get();
  const { namespace, uid } = environment.metadata;
  const seen = await client.api
    .list(events, { namespace, fieldSelector: `involvedObject.uid=${uid}` })
    .catch(ignoring(403));
  const rows = seen?.items.map(({ type = "", reason = "", message = "", metadata }) => {
    return [ageOf(metadata, Date.now()), type, reason, message];
  });
  say(description(environment, Date.now()));
  say(rows?.length ? `Events:\n${indented(table(rows))}` : `Events: ${rows ? "none" : "you may not list them"}`);
}

export function description(environment: Environment, now: number): string {
  const facts = [...identityOf(environment, now), ...workOf(environment), ...lifeOf(environment, now)];
  const steps = (environment.status?.steps ?? []).flatMap(({ state, text, output = [] }) => [
    `${state.padEnd(7)}   ${oneLine(text)}`,
    ...output.map((line) => `          | ${oneLine(line)}`),
  ]);
  const head = table(facts.flatMap(([label, value]) => (value ? [[`${label}:`, value]] : [])));
  return steps.length > 0 ? `${head}\nSteps:\n${indented(steps.join("\n"))}` : head;
}

type Fact = [label: string, value: string | undefined];

function identityOf(environment: Environment, now: number): Fact[] {
  const { metadata, spec, status } = environment;
  const labels = Object.entries(metadata.labels ?? {}).map((pair) => pair.join("="));
  return [
    ["Name", metadata.name],
    ["Namespace", metadata.namespace],
    ["Labels", labels.join(",")],
    ["Age", ageOf(metadata, now)],
    ["Status", describeStatus(environment)],
    ["Provider", status?.summary ? `${status.provider} (${status.summary.label})` : status?.provider],
    ["Template", spec.templateName],
    ["Source", sourceOf(environment)],
    ["Kept from", metadata.labels?.[keptFromKey]],
  ];
}

function workOf(environment: Environment): Fact[] {
  const { spec, status: { summary, handle, endpoint } = {} } = environment;
  const branch = summary?.isRepo ? (summary.branch ?? "none; HEAD is detached") : undefined;
  const ssh = handle?.persisted.ssh as { user: string; address: string; port: number } | undefined;
  const card = endpoint?.card as { capabilities?: { tools?: unknown } | null } | undefined;
  const tools = Array.isArray(card?.capabilities?.tools) ? card.capabilities.tools : [];
  return [
    ["Root", handle?.root],
    ["Host", ssh && `${ssh.user}@${ssh.address}, port ${ssh.port}`],
    ["Branch", branch],
    ["Based on", summary?.baseBranch],
    ["Commit", summary?.commit],
    ["Dirty", dirtinessOf(environment)],
    ["Variables", spec.env?.map(({ name }) => name).join(", ")],
    ["MCP server", endpoint && `${endpoint.mcpServerName} at ${endpoint.mcpUrl}`],
    ["Tools", tools.flatMap((tool) => (typeof tool?.name === "string" ? [tool.name] : [])).join(", ")],
  ];
}

function lifeOf({ spec, status }: Environment, now: number): Fact[] {
  const when = (time?: string): string | undefined => time && `${time} (in ${roughly((parseTime(time) ?? 0) - now)})`;
  return [
    ["Expires", when(status?.expiresAt)],
    ["Destroyed at", when(status?.destroysAt)],
    ["Idle timeout", spec.lifetime?.idleTimeout],
    ["Unsaved work", spec.unsavedWork],
    ["Kept as", status?.keptAs],
    ["Left behind", status?.leftBehind?.join("; ")],
  ];
}

function indented(text: string): string {
  return text.replace(/^/gm, "  ");
}
