import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf } from "../../base/errors.ts";
import type { ProviderEntry } from "../../crds/provider-list.ts";
import { closedPorts, type EnvironmentProvider, type Ports } from "../../kit/module.ts";
import { openModule } from "../../kit/open.ts";
import { type ModuleEntry, withVariables } from "./entries.ts";
import { reservedNames } from "./lookup.ts";

export function entryFor({ name, label, ownsRoot, options }: EnvironmentProvider): ProviderEntry {
  const schema = options.toJSONSchema({ io: "input", unrepresentable: "any" });
  return { name, label, ownsRoot, builtIn: reservedNames.includes(name), options: schema };
}

/** The provider of each module. If any is refused, it throws one error with a line for each. */
export async function importProviders(entries: ModuleEntry[], ports: Ports): Promise<EnvironmentProvider[]> {
  const providers: EnvironmentProvider[] = [];
  const refusals: string[] = [];
  const holders = new Map(reservedNames.map((name) => [name, "a field of spec.provider"]));
  for (const { module, settings } of entries) {
    try {
      const file = resolve(module);
      if (!existsSync(file)) throw new Error(`there is no file ${file}`);
      const exports: { default?: unknown } = await import(pathToFileURL(file).href);
      const provider = await openModule(exports.default, withVariables(settings ?? {}, process.env), ports);
      // Options that cannot be published as a JSON Schema refuse the module here, where `check` sees it too.
      const { name } = entryFor(provider);
      if (holders.has(name)) throw new Error(`the name "${name}" is taken by ${holders.get(name)}`);
      holders.set(name, module);
      providers.push(provider);
    } catch (error) {
      refusals.push(`the provider module ${module} is refused: ${messageOf(error)}`);
    }
  }
  if (refusals.length > 0) throw new Error(refusals.join("\n"));
  return providers;
}

/** Loads the modules as the operator would, with no cluster. */
export function checkModules(entries: ModuleEntry[]): Promise<EnvironmentProvider[]> {
  return importProviders(entries, closedPorts("cannot be used in create; use it in the provider's methods"));
}
