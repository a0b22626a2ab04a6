import { messageOf } from "../../base/errors.ts";
import type { Backend } from "../../crds/backend.ts";
import type { HostEntry } from "../../crds/ssh.ts";
import type { Backends } from "../backends.ts";
import type { Call } from "../progress.ts";
import type { MarkedResource } from "../provider.ts";
import type { Accounts } from "./accounts.ts";
import { accountWorkspace, resolvePaths, scripts } from "./site.ts";

export async function listMarked(
  backends: Backends,
  accounts: Accounts,
  installation: string,
  { signal, progress }: Call,
): Promise<MarkedResource[]> {
  const lists = backends.all().flatMap((backend) =>
    (backend.spec.ssh?.hosts ?? []).map((entry) =>
      markedOn(accounts, backend, entry, installation, signal).catch((error: unknown) => {
        const where = `host ${entry.name} of ${backend.metadata.name}`;
        progress.waiting("Unreachable", `cannot list ${where}: ${messageOf(error)}`);
        return [];
      }),
    ),
  );
  return (await Promise.all(lists)).flat();
}

async function markedOn(
  accounts: Accounts,
  backend: Backend,
  entry: HostEntry,
  installation: string,
  signal: AbortSignal,
): Promise<MarkedResource[]> {
  const { host } = accounts.of(backend, entry);
  const [base = ""] = await resolvePaths(host, entry, [], signal);
  const { stdout } = await accountWorkspace(host, base).run(scripts.directory, ["list_marked", installation], {
    signal,
    keepBytes: 2 ** 24,
  });
  const placement = { backend: backend.metadata.name, host: entry, base, mode: "Copy" };
  return [...stdout.matchAll(/^(running|stopped) ([a-z0-9-]+)$/gm)].map(([, state, instance = ""]) => ({
    instance,
    description: `directory ${base}/${instance} on host ${entry.name}`,
    namespace: "",
    placement,
    running: state === "running",
  }));
}
