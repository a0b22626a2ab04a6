import { keptFromKey } from "../../crds/names.ts";
import type { EnvironmentClient } from "../environment-client.ts";
import type { RequestOptions, Verb } from "../requests.ts";
import { DeletedError, describeStatus } from "../status.ts";
import type { Flags } from "./flags.ts";
import { chosen } from "./session.ts";
import { awaitReady, exitCodeFor, onEach, type Task } from "./waiting.ts";

async function perform(names: string[], flags: Flags, task: Task): Promise<number> {
  return exitCodeFor(await onEach(await chosen(names, flags), flags, task));
}

export async function wait(names: string[], flags: Flags): Promise<number> {
  const environments = await chosen(names, flags);
  // As in kubectl wait, a selector that matches nothing has nothing Ready.
  if (environments.length === 0) return 1;
  return exitCodeFor(await awaitReady(environments, flags));
}

export function asking(verb: Verb): (names: string[], flags: Flags) => Promise<number> {
  const ends = verb === "retire" || verb === "abandon";
  const run = async (environment: EnvironmentClient, options: RequestOptions, isNamed: boolean): Promise<string> => {
    const { name } = environment;
    const origin = ends && !isNamed && (await environment.get()).metadata.labels?.[keptFromKey];
    if (origin) return `${name} holds work kept from ${origin}, and stays; to discard it, name it`;
    try {
      const after = await environment[verb](options);
      return options.wait ? `${name} is ${describeStatus(after)}` : `${name}: ${verb} requested`;
    } catch (error) {
      if (ends && error instanceof DeletedError) return `${name} is gone`;
      throw error;
    }
  };
  return (names, flags) =>
    perform(names, flags, {
      hasSteps: verb === "resume" || verb === "retry",
      run: (environment, options) => run(environment, options, names.length > 0),
    });
}

export function extend(name: string, by: string, flags: Flags): Promise<number> {
  return perform([name], flags, {
    hasSteps: false,
    async run(environment, options) {
      const { status } = await environment.extend(by, options);
      return `${environment.name}${options.wait ? ` expires at ${status?.expiresAt}` : ": extension requested"}`;
    },
  });
}
