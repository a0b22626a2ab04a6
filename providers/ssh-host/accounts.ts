import { messageOf, PermanentError } from "../../base/errors.ts";
import type { Backend } from "../../crds/backend.ts";
import type { HostEntry } from "../../crds/ssh.ts";
import { type Backends, secretOf } from "../backends.ts";
import type { Host } from "../host/host.ts";
import { hostKeysFor } from "../host/ssh/known-hosts.ts";
import { parsePublicKey } from "../host/ssh/public-key.ts";
import { type Login, type OpenRoute, openRoute, type SshRoute } from "../ssh-access/route.ts";

export interface Account {
  host: Host;
  route: SshRoute;
}

/** One shared connection for each way of logging in that a back end has. A change of address, pins or key is another. */
export class Accounts {
  readonly #backends: Backends;
  readonly #open = new Map<string, OpenRoute & { backend: string }>();

  constructor(backends: Backends) {
    this.#backends = backends;
  }

  of(backend: Backend, entry: HostEntry): Account {
    const { id, route, privateKey } = this.#loginFor(backend, entry);
    const opened = this.#open.getOrInsertComputed(id, () => ({
      ...openRoute(route, { privateKey }),
      backend: backend.metadata.name,
    }));
    return { host: opened.host, route };
  }

  closeAllBut(backend: Backend, entries: HostEntry[]): void {
    const ids = new Set<string>();
    for (const entry of new Map(entries.map((each) => [JSON.stringify(each), each])).values()) {
      try {
        ids.add(this.#loginFor(backend, entry).id);
      } catch {
        // An entry that cannot be used has no connection to keep, and status says what is wrong with it.
      }
    }
    this.close(backend.metadata.name, ids);
  }

  /** Closes the connections of one back end, or of all. */
  close(backend?: string, kept = new Set<string>()): void {
    for (const [id, opened] of this.#open) {
      if ((backend && opened.backend !== backend) || kept.has(id)) continue;
      opened.close();
      this.#open.delete(id);
    }
  }

  #loginFor(backend: Backend, entry: HostEntry): { id: string; route: SshRoute; privateKey: string } {
    const { secretName = "", knownHosts } = backend.spec.ssh ?? {};
    const secret = secretOf(this.#backends, backend, secretName);
    const privateKey = secret.identity ?? secret["ssh-privatekey"];
    if (!privateKey)
      throw new PermanentError("InvalidBackend", `Secret "${secretName}" has no identity or ssh-privatekey`);
    const pinned = (login: NonNullable<HostEntry["jumpHost"]>): Login =>
      withPins(login, knownHosts ?? secret.known_hosts ?? "");
    const route = {
      ...pinned(entry),
      jumpHost: entry.jumpHost && pinned(entry.jumpHost),
      webSocketUrl: entry.webSocketUrl,
    };
    return { id: JSON.stringify([backend.metadata.name, route, privateKey]), route, privateKey };
  }
}

function withPins(
  { address, port = 22, user, hostKeys }: NonNullable<HostEntry["jumpHost"]>,
  knownHosts: string,
): Login {
  try {
    const pins = hostKeys?.length ? hostKeys.map(parsePublicKey) : hostKeysFor(knownHosts, address, port);
    if (pins.length === 0)
      throw new Error("there is none; set hostKeys, or add the output of ssh-keyscan to knownHosts");
    return { address, port, user, hostKeys: pins };
  } catch (error) {
    throw new PermanentError("InvalidBackend", `cannot use the host key of ${address}:${port}: ${messageOf(error)}`);
  }
}
