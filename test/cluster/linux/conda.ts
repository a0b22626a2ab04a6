import { join } from "node:path";
import { cacheDir } from "../paths.ts";
import { run, step } from "../run.ts";
import { cachedDir, withLock } from "./cache.ts";

/** Resolves to the prefix of an environment that has these packages from conda-forge. */
export async function condaEnvironment(name: string, packages: readonly string[]): Promise<string> {
  // micromamba records its downloads under these two. Sharing them spares reading the channel's index again.
  const env = { MAMBA_ROOT_PREFIX: join(cacheDir, "mamba"), HOME: join(cacheDir, "mamba") };
  const flags = ["--yes", "--quiet", "--no-pyc", "--override-channels", "--channel=conda-forge"];
  const dir = await cachedDir(name, packages, (into) =>
    withLock("conda", () =>
      step(`Installed ${name}`, () =>
        run(["micromamba", "create", ...flags, `--prefix=${join(into, "env")}`, ...packages], { env }),
      ),
    ),
  );
  return join(dir, "env");
}
