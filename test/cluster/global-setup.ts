import { startTestCluster } from "./test-cluster.ts";

/** The projects of one vitest run take turns, on one cluster. Test processes inherit the variables set here. */
export default async function setup(): Promise<(() => PromiseLike<void>) | undefined> {
  if (process.env.ENVOP_TEST_CLUSTER_IS_UP) return undefined;
  const cluster = await startTestCluster({ frugal: true });
  Object.assign(process.env, cluster.env);
  return () => cluster[Symbol.asyncDispose]();
}
