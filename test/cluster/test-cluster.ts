import { randomUUID } from "node:crypto";
import { mkdir, readdir, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { type ClusterOptions, removeCluster, startCluster } from "./cluster.ts";
import { cacheDir } from "./paths.ts";
import type { Variables } from "./shell-env.ts";

const clustersDir = join(cacheDir, "test-clusters");
const abandonedAfterMs = 24 * 60 * 60 * 1000;

export interface TestCluster extends AsyncDisposable {
  readonly dir: string;
  /** Points a process at it. */
  readonly env: Variables;
}

/** A cluster that has the operator: the one that ENVOP_TEST_CLUSTER names, which is kept, or else a new one. */
export async function startTestCluster(
  options: Pick<ClusterOptions, "frugal" | "urgent" | "replicas"> = {},
): Promise<TestCluster> {
  const keptDir = process.env.ENVOP_TEST_CLUSTER;
  const dir = keptDir ? resolve(keptDir) : await newClusterDir();
  await using cleanups = new AsyncDisposableStack();
  if (!keptDir) cleanups.defer(() => removeCluster(dir));
  const env = await startCluster(dir, { routeOut: false, diesWithCaller: !keptDir, withOperator: true, ...options });
  return Object.assign(cleanups.move(), { dir, env: { ...env, ENVOP_TEST_CLUSTER_IS_UP: "1" } });
}

/** Also clears away the files of clusters that ended with no chance to tidy up, as in a power cut. */
async function newClusterDir(): Promise<string> {
  await mkdir(clustersDir, { recursive: true });
  for (const name of await readdir(clustersDir)) {
    const folder = await stat(join(clustersDir, name)).catch(() => undefined);
    if (folder && Date.now() - folder.mtimeMs > abandonedAfterMs) await removeCluster(join(clustersDir, name));
  }
  return join(clustersDir, randomUUID());
}
