import { within } from "../../base/time.ts";
import type { Backend } from "../../crds/backend.ts";
import type { Call } from "../progress.ts";
import type { VmMachines, VmParts } from "./machines.ts";

/** Time to ask for a stop. The next look sees whether it came. */
const stopTimeoutMs = 10_000;

/** Finds the VMs that have changed, with one listing for each back end. */
export class VmWatch {
  changed: (instance: string) => void = () => {};
  readonly #machines: VmMachines;
  readonly #installation: string;
  /** By back end, then by instance. */
  readonly #revisions = new Map<string, Map<string, string>>();

  constructor(machines: VmMachines, { installation }: VmParts) {
    this.#machines = machines;
    this.#installation = installation;
  }

  async look(backend: Backend, call: Call): Promise<void> {
    const { name } = backend.metadata;
    const kind = await this.#machines.kinds.of(backend);
    const listed = await kind.list(backend, { installation: this.#installation, machinesOnly: true }, call);
    const before = this.#revisions.get(name);
    const now = new Map<string, string>();
    for (const { instance, revision } of listed) if (revision !== undefined) now.set(instance, revision);
    const changed = new Set(
      [...(before?.keys() ?? []), ...now.keys()].filter((each) => before?.get(each) !== now.get(each)),
    );
    for (const instance of changed) this.changed(instance);

    const suspects = changed.union(new Set(listed.filter(({ running }) => running).map(({ instance }) => instance)));
    const isSuspect = (instance: string): boolean => !before || suspects.has(instance);
    const unstopped = !before || suspects.size > 0 ? await this.#stopAgain(name, isSuspect, call) : [];
    // So that the next look finds these changed, and tries again.
    for (const instance of unstopped) now.set(instance, "");
    this.#revisions.set(name, now);
  }

  forget(backend: string): void {
    this.#revisions.delete(backend);
  }

  /**
   * A cloud starts an interrupted spot VM again when it has room, or launches another for one that was terminated,
   * though its environment has stopped since. Resolves to the instances that could not be stopped.
   */
  async #stopAgain(backend: string, isSuspect: (instance: string) => boolean, call: Call): Promise<string[]> {
    const installation = this.#installation;
    // Read after the VMs were, and a resume writes here before it starts one.
    const secrets = await this.#machines.secrets.list(installation);
    const stopping = { ...call, signal: within(stopTimeoutMs, call.signal) };
    const suspects = [...secrets].filter(
      ([instance, { contents }]) => contents.suspended && contents.backend === backend && isSuspect(instance),
    );
    const stops = suspects.map(async ([instance, secret]) => {
      const { namespace } = secret.contents;
      const subject = {
        mark: { instance, installation },
        namespace,
        options: {},
        placement: { backend },
        hasFiles: true,
      };
      const { kind, vm } = await this.#machines.with(subject, secret);
      await kind.stop(vm, stopping);
    });
    const results = await Promise.allSettled(stops);
    return suspects.filter((_, index) => results[index]?.status === "rejected").map(([instance]) => instance);
  }
}
