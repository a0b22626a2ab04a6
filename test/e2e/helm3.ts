import { join } from "node:path";
import { condaEnvironment } from "../cluster/linux/conda.ts";
import { canInstallPackages } from "../cluster/linux/packages.ts";

/** Resolves to the path of Helm 3. A cluster in Docker has no micromamba to install that, and uses its own Helm 4. */
export async function installHelm3() {
  if (!(await canInstallPackages())) return "helm";
  return join(await condaEnvironment("helm3", ["kubernetes-helm=3.19"]), "bin/helm");
}
