import { messageOf } from "../../base/errors.ts";
import { printable, truncate } from "../../base/text.ts";
import { within } from "../../base/time.ts";
import type { Backend } from "../../crds/backend.ts";
import type { HostEntry, HostStatus } from "../../crds/ssh.ts";
import type { Backends } from "../backends.ts";
import type { BackendReport } from "../provider.ts";
import type { Accounts } from "./accounts.ts";
import { accountWorkspace, currentEntry, residentsOf, scripts } from "./site.ts";

const lookTimeoutMs = 20_000;

/** Looks at each back end's hosts, and finds the instances whose host has restarted, gone down or come back. */
export class HostWatch {
  changed: (instance: string) => void = () => {};
  readonly #backends: Backends;
  readonly #accounts: Accounts;
  /** By back end, then by host. One that did not answer has no boot. */
  readonly #boots = new Map<string, Map<string, string | undefined>>();

  constructor(backends: Backends, accounts: Accounts) {
    this.#backends = backends;
    this.#accounts = accounts;
  }

  async inspect(backend: Backend, signal: AbortSignal): Promise<BackendReport> {
    const { name } = backend.metadata;
    const entries = backend.spec.ssh?.hosts ?? [];
    const inUse = residentsOf(this.#backends, name).map((resident) => currentEntry(backend, resident));
    this.#accounts.closeAllBut(backend, [...entries, ...inUse]);

    const boots = this.#boots.getOrInsertComputed(name, () => new Map());
    const looks = entries.map(async (entry) => {
      const { status, boot } = await this.#lookAt(backend, entry, signal);
      if (boots.has(entry.name) && boots.get(entry.name) !== boot) {
        for (const { instance, host } of residentsOf(this.#backends, name))
          if (host.name === entry.name) this.changed(instance);
      }
      boots.set(entry.name, boot);
      return status;
    });
    const hosts = await Promise.all(looks);
    const down = hosts.filter(({ reachable }) => !reachable);
    const message = `${hosts.length - down.length} of ${hosts.length} hosts answer${down[0] ? `; ${down[0].name}: ${down[0].message}` : ""}`;
    return { ready: down.length < hosts.length, message, hosts };
  }

  forget(backend: string): void {
    this.#boots.delete(backend);
    this.#accounts.close(backend);
  }

  async #lookAt(
    backend: Backend,
    entry: HostEntry,
    signal: AbortSignal,
  ): Promise<{ status: HostStatus; boot?: string | undefined }> {
    const { name } = entry;
    try {
      const workspace = accountWorkspace(this.#accounts.of(backend, entry).host);
      const { stdout } = await workspace.run(scripts.examine, ["describe_host"], {
        signal: within(lookTimeoutMs, signal),
      });
      const [os, boot, ...gpus] = printable(stdout)
        .trim()
        .split("\n")
        .map((line) => truncate(line, 256));
      return { status: { name, reachable: true, os, gpus: gpus.slice(0, 64) }, boot };
    } catch (error) {
      return { status: { name, reachable: false, message: truncate(printable(messageOf(error)), 2048) } };
    }
  }
}
