import { randomUUID } from "node:crypto";
import { PermanentError, TransientError } from "../../base/errors.ts";
import { same } from "../../base/same.ts";
import { bracketed } from "../../base/text.ts";
import type { Handle } from "../../crds/environment-status.ts";
import { type SshHostOptions, sshHostOptions } from "../../crds/ssh.ts";
import { backendNamed, type Backends } from "../backends.ts";
import { defineEnvironmentProvider, type Provider, type Subject } from "../provider.ts";
import { setAuthorizedKeys } from "../ssh-access/authorized-keys.ts";
import { stopProcesses } from "../workspace/commands.ts";
import { Workspace } from "../workspace/workspace.ts";
import type { Accounts } from "./accounts.ts";
import { listMarked } from "./list.ts";
import { isPortTaken, place } from "./place.ts";
import { currentEntry, layoutOf, scripts, site } from "./site.ts";
import { HostWatch } from "./watch.ts";

/** Making the directory is not aborted, lest it land after the destroy that follows. This bounds it instead. */
const startTimeoutMs = 30_000;

export function sshHostProvider(backends: Backends, accounts: Accounts): Provider<SshHostOptions> {
  const watch = new HostWatch(backends, accounts);

  function reach({ mark, placement, handle, hasFiles }: Subject) {
    const where = site.parse(placement);
    const layout = layoutOf(where, mark.instance);
    if (handle && (handle.root !== layout.root || handle.stateDirectory !== layout.stateDirectory)) {
      throw new PermanentError(
        "NameConflict",
        `the handle names ${handle.root}, which is not the root of ${mark.instance}`,
      );
    }
    const backend = backendNamed(backends, where.backend);
    const { host, route } = accounts.of(backend, currentEntry(backend, where));
    const workspace = new Workspace(host, layout);
    const run = async (name: string, signal: AbortSignal, ...more: string[]): Promise<string[]> => {
      const call = [name, `${mark.installation} ${mark.instance}`, ...more];
      return (await workspace.run(scripts.directory, call, { signal })).stdout.trim().split("\n");
    };
    const name = `directory ${where.base}/${mark.instance} on host ${where.host.name}`;
    const lost = (what = name): string =>
      `${what} is gone or has been replaced; restore it and retry, or delete the Environment`;
    async function inspect(signal: AbortSignal): Promise<{ state: string; hasRoot: boolean }> {
      const [state = "", detail] = await run("inspect", signal);
      if (hasFiles && detail === "baseless") {
        throw new TransientError(
          "Unreachable",
          `host ${where.host.name} has no ${where.base}; its disk may not be mounted`,
        );
      }
      return { state, hasRoot: detail !== "rootless" };
    }
    return { where, route, workspace, run, inspect, name, lost };
  }

  /** Nothing of the instance's runs, even if its directory has gone, and nobody logs in for it. */
  async function release(subject: Subject, signal: AbortSignal): Promise<void> {
    const { where, workspace, inspect } = reach(subject);
    if (where.mode !== "Attach" && (await inspect(signal)).state !== "foreign") await stopProcesses(workspace, signal);
    await setAuthorizedKeys(workspace, subject.mark, [], signal);
  }

  return defineEnvironmentProvider({
    name: "sshHost",
    label: "SSH host",
    ownsRoot: true,
    options: sshHostOptions,

    place: (subject, call) => place(backends, accounts, subject, call),

    async provision(subject, { signal }): Promise<Handle> {
      const { where, route, workspace, run, inspect, name, lost } = reach(subject);
      const { state } = await inspect(signal);
      if (subject.hasFiles && (state === "absent" || state === "foreign")) throw new PermanentError("Missing", lost());
      if (state === "foreign") {
        throw new PermanentError("NameConflict", `${name} exists and is not this environment's; it was left untouched`);
      }
      signal.throwIfAborted();
      if (state !== "running") await run("start", AbortSignal.timeout(startTimeoutMs), state);
      if (where.mode === "Worktree" && !subject.hasFiles) {
        const call = [
          "add_worktree",
          randomUUID(),
          where.path ?? "",
          subject.branch ?? `envop/${subject.mark.instance}`,
        ];
        await workspace.run(scripts.worktree, call, { signal });
      }
      const { layout } = workspace;
      return {
        provider: "sshHost",
        ...layout,
        writeRoots: [layout.root, layout.home],
        managed: where.mode !== "Attach",
        persistent: true,
        persisted: {
          backend: where.backend,
          host: where.host.name,
          mode: where.mode,
          sourcePath: where.path,
          ssh: route,
        },
      };
    },

    async reconnect(subject, { signal }) {
      const { where, route, inspect, lost } = reach(subject);
      const { state, hasRoot } = await inspect(signal);
      if (state === "absent" || state === "foreign") return { state: "missing", message: lost() };
      if (where.mode === "Attach" && !hasRoot) return { state: "missing", message: lost(where.path) };
      const { handle } = subject;
      const moved = handle &&
        !same(handle.persisted.ssh, route) && { handle: { ...handle, persisted: { ...handle.persisted, ssh: route } } };
      return { state: "present", running: state === "running", ...moved };
    },

    connect: (subject, handle) => reach({ ...subject, handle }).workspace.host.borrow(handle.root),
    authorize: (subject, keys, { signal }) => setAuthorizedKeys(reach(subject).workspace, subject.mark, keys, signal),

    async suspend(subject, { signal }) {
      await release(subject, signal);
      await reach(subject).run("release", signal);
    },

    async destroy(subject, { signal }) {
      await release(subject, signal);
      const { where, workspace, run } = reach(subject);
      const checkout = where.mode === "Worktree" ? where.path : undefined;
      if (where.mode !== "Attach")
        await workspace.run(scripts.worktree, ["remove_worktrees", checkout ?? ""], { signal });
      await run("remove", signal);
      // Again, now that there is room: on a full disk, `release` could only turn the keys into comments.
      await setAuthorizedKeys(workspace, subject.mark, [], signal);
    },

    async expose(subject) {
      const { where, route } = reach(subject);
      if (!subject.servedPort) return undefined;
      if (isPortTaken(backends, where, subject)) {
        throw new PermanentError(
          "NameConflict",
          `another environment on host ${where.host.name} serves port ${subject.servedPort}; set spec.serves.port`,
        );
      }
      return `http://${bracketed(route.address)}:${subject.servedPort}`;
    },

    // A directory has no labels.
    async attribute() {},

    list: (installation, call) => listMarked(backends, accounts, installation, call),

    onChange: (listener) => (watch.changed = listener),

    backend: {
      kinds: ["ssh"],
      inspect: (backend, { signal }) => watch.inspect(backend, signal),
      forget: (name) => watch.forget(name),
    },
  });
}
