import { join } from "node:path";
import { build, type Plugin } from "esbuild";
import type { EnvironmentSpec } from "../../crds/environment-spec.ts";
import type { Api } from "../../kube/api.ts";
import { kubectlOnOperator, operator, setValues } from "../cluster/operator.ts";
import { applyManifests } from "../cluster/run.ts";

export const pretend: EnvironmentSpec = { provider: { plugin: { name: "pretend" } } };

const name = "pretend-provider";
const mountPath = "/app/modules/pretend";

const operatorsKit: Plugin = {
  name: "the operator's kit",
  setup: (bundler) =>
    bundler.onResolve({ filter: /\/kit\// }, () => ({ path: "environment-operator/kit", external: true })),
};

/** Gives the operator provider.ts, as JavaScript: Node's stripping of types would add to the memory that is measured. */
export async function loadPretendProvider(api: Api, cleanups: AsyncDisposableStack): Promise<void> {
  const entryPoints = [join(import.meta.dirname, "provider.ts")];
  const { outputFiles } = await build({
    entryPoints,
    bundle: true,
    format: "esm",
    write: false,
    plugins: [operatorsKit],
  });
  const data = { "provider.mjs": outputFiles[0]?.text };
  await applyManifests(
    JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name, namespace: operator.namespace }, data }),
  );
  cleanups.defer(async () => {
    await setValues(api, { providerModules: [], extraVolumes: [], extraVolumeMounts: [] });
    await kubectlOnOperator("delete", "configmap", name);
  });
  await setValues(api, {
    providerModules: [{ module: `${mountPath}/provider.mjs` }],
    extraVolumes: [{ name, configMap: { name } }],
    extraVolumeMounts: [{ name, mountPath }],
  });
}
