import { keptFromKey } from "../../crds/names.ts";
import { environments, pathOf } from "../../kube/resources.ts";
import type { EnvironmentClient } from "../environment-client.ts";
import type { Destroyed, RequestOptions } from "../requests.ts";
import { isNotFound } from "../status.ts";
import type { Flags } from "./flags.ts";
import { qualified, scopeOf } from "./objects.ts";
import { remark } from "./output.ts";
import { chosen, clientFor } from "./session.ts";
import { exitCodeFor, onEach } from "./waiting.ts";

type DeleteFlags = Flags & { all?: boolean; discard?: boolean; ignoreNotFound?: boolean };

export async function remove(names: string[], flags: DeleteFlags): Promise<number> {
  const { dryRun = "none", discard, output } = flags;
  const notes: string[] = [];

  async function removeOne(environment: EnvironmentClient, options: RequestOptions): Promise<string | undefined> {
    const { name } = environment;
    const { metadata } = await environment.get();
    const origin = metadata.labels?.[keptFromKey];
    // Deleting kept work discards it, which a second `delete --all` must not do by the way.
    if (origin && names.length === 0 && !discard) {
      notes.push(`${name} holds work kept from ${origin}, and stays; to discard it, name it or add --discard`);
      return undefined;
    }
    if (dryRun === "server") {
      const path = `${pathOf(environments, metadata)}?dryRun=All`;
      await clientFor(flags).api.connection.request({ method: "DELETE", path });
    }
    if (dryRun !== "none")
      return output ? qualified(name) : `${name} deleted (${dryRun === "server" ? "server " : ""}dry run)`;

    const result = await environment.destroy({ ...options, discard });
    const said = options.wait ? describeDeletion(name, result, flags) : `${name} is being deleted`;
    if (!output) return origin && !result.keptAs ? `${said}, with the work kept from ${origin}` : said;
    if (result.keptAs || result.leftBehind) notes.push(said);
    return qualified(name);
  }

  const failed = await onEach(await chosen(names, flags), flags, {
    hasSteps: false,
    run: (environment, options) =>
      removeOne(environment, options).catch((error: unknown) => {
        if (flags.ignoreNotFound && isNotFound(error)) return undefined;
        throw error;
      }),
  });
  notes.forEach(remark);
  return exitCodeFor(failed);
}

export function describeDeletion(name: string, { keptAs, leftBehind = [] }: Destroyed, flags: Flags): string {
  const left = leftBehind.map((resource) => `\n  This may be left: ${resource}`).join("");
  if (!keptAs) return `${name} deleted${left}`;
  return `${name} deleted; its unsaved work is kept as ${keptAs}
  To get it back: kubectl env resume ${keptAs}${scopeOf(flags)}
  To discard it:  kubectl env delete ${keptAs}${scopeOf(flags)}${left}`;
}
