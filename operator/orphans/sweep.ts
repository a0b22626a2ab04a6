import { messageOf } from "../../base/errors.ts";
import { within } from "../../base/time.ts";
import { instanceKey } from "../../crds/names.ts";
import type { OrphanReport } from "../../crds/orphans.ts";
import type { Api } from "../../kube/api.ts";
import { environments, instances } from "../../kube/resources.ts";
import { type Call, noProgress } from "../../providers/progress.ts";
import type { MarkedResource, Provider } from "../../providers/provider.ts";

const callTimeoutMs = 120_000;

export interface Sweep {
  api: Api;
  providers: Provider[];
  installation: string;
  signal: AbortSignal;
}

/**
 * Finds what bears this installation's mark and has no record, stops it if it runs, and destroys it only if it is in
 * `destroy`. If the owners cannot be listed, it throws, and nothing is an orphan.
 */
export async function sweep(parts: Sweep, destroy: string[] = []): Promise<OrphanReport> {
  const { providers, installation, signal } = parts;
  const orphans = new Map<string, string[]>();
  const problems = new Set<string>();
  const unmatched = new Set(destroy);
  const newCall = (waiting: (message: string) => void): Call => ({
    signal: within(callTimeoutMs, signal),
    progress: { ...noProgress, waiting: (_, message) => waiting(message) },
  });

  /** A listing goes on without a machine that it would have to wait for, so each wait is a gap in the report. */
  async function listOf(provider: Provider): Promise<MarkedResource[]> {
    const call = newCall((message) => problems.add(message));
    return provider.list(installation, call).catch((error: unknown) => {
      problems.add(`cannot list ${provider.name}: ${messageOf(error)}`);
      return [];
    });
  }

  /** Here a wait is ordinary, and matters only as the cause of a failure. */
  async function succeeds(what: string, work: (call: Call) => Promise<void>): Promise<boolean> {
    let lastWait = "";
    try {
      await work(newCall((message) => (lastWait = ` (${message})`)));
      return true;
    } catch (error) {
      problems.add(`cannot ${what}: ${messageOf(error)}${lastWait}`);
      return false;
    }
  }

  async function sweepOne(provider: Provider): Promise<void> {
    for (const [instance, resources] of await straysAmong(() => listOf(provider), parts.api)) {
      const { namespace = "", placement } = resources.find(({ running }) => running) ?? resources[0] ?? {};
      const subject = {
        mark: { instance, installation },
        namespace,
        placement,
        options: provider.options.parse({}),
        hasFiles: true,
      };
      unmatched.delete(instance);
      if (destroy.includes(instance)) {
        if (await succeeds(`destroy ${instance}`, (call) => provider.destroy(subject, call))) continue;
      } else if (resources.some(({ running }) => running)) {
        await succeeds(`stop ${instance}`, (call) => provider.suspend(subject, call));
      }
      // Providers that make the same kind of object, such as a Service, each list it.
      const all = new Set([...(orphans.get(instance) ?? []), ...resources.map(({ description }) => description)]);
      orphans.set(instance, [...all].sort());
    }
  }

  await Promise.all(providers.map(sweepOne));
  for (const instance of unmatched) problems.add(`${instance} is not an orphan, and was left alone`);
  return {
    orphans: [...orphans]
      .map(([instance, resources]) => ({ instance, resources }))
      .sort((a, b) => a.instance.localeCompare(b.instance)),
    problems: [...problems].sort(),
  };
}

/** A record is made before its resources and removed after them. So a stray is there both before and after the records are read. */
async function straysAmong(list: () => Promise<MarkedResource[]>, api: Api): Promise<Map<string, MarkedResource[]>> {
  const suspects = new Set((await list()).map(({ instance }) => instance));
  if (suspects.size === 0) return new Map();
  for (const { metadata } of (await api.list(instances)).items) suspects.delete(metadata.name);
  if (suspects.size === 0) return new Map();
  // An Environment from a backup may be waiting for its record.
  for (const { metadata, status } of (await api.list(environments)).items) {
    if (status?.phase !== "Destroyed") suspects.delete(metadata.annotations?.[instanceKey] ?? "");
  }
  return Map.groupBy(
    (await list()).filter(({ instance }) => suspects.has(instance)),
    ({ instance }) => instance,
  );
}
