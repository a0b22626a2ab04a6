import { randomUUID } from "node:crypto";
import type { Readable } from "node:stream";
import { hasUnsavedWork } from "./survey.ts";
import { script, type Workspace } from "./workspace.ts";

const pack = script("pack");
const adopt = script("fill", "adopt");

export interface Origin {
  /** Its root is the directory to copy. */
  workspace: Workspace;
  /** Where to look for the repository of a linked worktree. */
  volume: string;
  /** The origin is an environment, so unsaved work in it is unsaved in the copy too. */
  isEnvironment: boolean;
}

/** Copies a checkout as it is: uncommitted work, the index, stashes, modes and symlinks. The origin is only read. */
export async function fillFromCopy(
  target: Workspace,
  origin: Origin,
  { branch = "", exclude = [] }: { branch?: string | undefined; exclude?: string[] | undefined },
  signal: AbortSignal,
): Promise<void> {
  const from = origin.workspace;
  const { root, stateDirectory } = from.layout;
  const token = randomUUID();

  async function transfer(part: string, packCall: string[]): Promise<void> {
    const unpackCall = ["unpack_part", token, part];
    if (from.host.sharesConnectionWith(target.host))
      return target.runPiped(from.command(pack, packCall), adopt, unpackCall, signal, "CopyFailed");
    const unpack = (input: Readable, stop: AbortSignal): Promise<unknown> =>
      target.run(adopt, unpackCall, { signal: stop, input }, "CopyFailed");
    await from.runInto(unpack, pack, packCall, signal, "CopyFailed");
  }

  const { stdout } = await from.run(pack, ["locate_checkout", origin.volume, root], { signal }, "CopyFailed");
  const [baseCommit = "", repository = "", worktree = ""] = stdout.split("\n");
  const gitDirectory = worktree ? `${repository}/${worktree}` : repository;
  await transfer("root", ["pack_checkout", root, gitDirectory, ...exclude]);
  if (repository) await transfer("git", ["pack", repository]);
  if (origin.isEnvironment && (await hasUnsavedWork(from, signal))) {
    await transfer("baseline", ["pack", `${stateDirectory}/baseline`]);
  }
  await target.run(
    adopt,
    ["adopt_copy", token, root, worktree, branch, origin.isEnvironment ? baseCommit : ""],
    { signal },
    "CopyFailed",
  );
}
