import * as z from "zod";
import type { Backend } from "../../crds/backend.ts";
import type { HostEntry } from "../../crds/ssh.ts";
import type { Backends, Tenant } from "../backends.ts";
import type { Host } from "../host/host.ts";
import { type Layout, script, Workspace } from "../workspace/workspace.ts";

const own = (name: string): URL => new URL(`./scripts/${name}.sh`, import.meta.url);

export const scripts = {
  directory: script(own("directory")),
  worktree: script("fill", own("directory"), own("worktree")),
  examine: script(own("directory"), own("examine")),
};

/** Where an instance is. Every path is derived from this and the mark, never taken from a handle. */
export const site = z.object({
  backend: z.string(),
  /** As it was. The back end's current entry is used while there is one. */
  host: z.custom<HostEntry>(),
  base: z.string(),
  mode: z.enum(["Copy", "Worktree", "Attach"]),
  /** source.path, with its links followed. */
  path: z.string().optional(),
  /** serves.port, which no other environment on the host may have. */
  port: z.int().optional(),
});

export type Site = z.infer<typeof site>;

export type Resident = Site & Pick<Tenant, "instance" | "namespace">;

export function residentsOf(backends: Backends, backend: string): Resident[] {
  return backends
    .tenantsOf(backend)
    .map(({ instance, namespace, placement }) => ({ ...site.parse(placement.details), instance, namespace }));
}

export function currentEntry({ spec }: Backend, { host }: Site): HostEntry {
  return spec.ssh?.hosts.find(({ name }) => name === host.name) ?? host;
}

export function layoutOf({ base, mode, path }: Pick<Site, "base" | "mode" | "path">, instance: string): Layout {
  const directory = `${base}/${instance}`;
  return {
    root: mode === "Attach" && path ? path : `${directory}/repo`,
    home: `${directory}/home`,
    stateDirectory: `${directory}/state`,
    runDirectory: `${directory}/run`,
  };
}

/** For scripts that are about the account, and no one instance. */
export function accountWorkspace(host: Host, base = ""): Workspace {
  return new Workspace(host, layoutOf({ base, mode: "Copy" }, "-"));
}

/** The base directory, which need not exist yet, and then `paths`, with their links followed. */
export async function resolvePaths(
  host: Host,
  entry: HostEntry,
  paths: string[],
  signal: AbortSignal,
): Promise<string[]> {
  const base = (entry.baseDirectory ?? "envop").replace(/^~\//, "").replace(/(.)\/+$/, "$1");
  const { stdout } = await accountWorkspace(host).run(scripts.examine, ["resolve_paths", base, ...paths], { signal });
  return stdout.split("\n").slice(0, paths.length + 1);
}
