import { randomUUID } from "node:crypto";
import type { Readable } from "node:stream";
import { script, type Workspace } from "./workspace.ts";

const setupResult = script("fill", "setup-result");

/** Keeps what setup made, for as long as there is room. Equal keys mean equal contents. */
export interface SetupResults {
  /** The archive comes back in gzip. It errors, rather than ends, when it is cut short. */
  openSetupResult(key: string, signal: AbortSignal): Promise<Readable | undefined>;
  storeSetupResult(key: string, archive: Readable, signal: AbortSignal): Promise<void>;
}

export async function saveSetupResult(
  workspace: Workspace,
  results: SetupResults,
  key: string,
  signal: AbortSignal,
): Promise<void> {
  const store = (archive: Readable, stop: AbortSignal): Promise<void> => results.storeSetupResult(key, archive, stop);
  await workspace.runInto(store, setupResult, ["pack_setup_result"], signal);
}

export async function restoreSetupResult(workspace: Workspace, archive: Readable, signal: AbortSignal): Promise<void> {
  await workspace.run(setupResult, ["restore_setup_result", randomUUID()], { signal, input: archive });
}
