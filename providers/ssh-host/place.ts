import { posix } from "node:path";
import { PermanentError, TransientError } from "../../base/errors.ts";
import { within } from "../../base/time.ts";
import type { Backend } from "../../crds/backend.ts";
import type { Placement } from "../../crds/instance.ts";
import type { HostEntry, SshHostOptions } from "../../crds/ssh.ts";
import { admit, allows, type Backends } from "../backends.ts";
import type { Call } from "../progress.ts";
import type { Subject } from "../provider.ts";
import type { Accounts } from "./accounts.ts";
import { type Resident, residentsOf, resolvePaths, type Site } from "./site.ts";

type SshSubject = Subject<SshHostOptions>;

const answerTimeoutMs = 30_000;

function isWithin(path: string, directory: string): boolean {
  return directory !== "" && !`${posix.relative(directory, path)}/`.startsWith("../");
}

/** Tries the hosts from the least loaded. One is chosen only once it has answered, so no destroy waits on a dead one. */
export async function place(
  backends: Backends,
  accounts: Accounts,
  subject: SshSubject,
  call: Call,
): Promise<Placement> {
  const tried = new Map<string, unknown>();
  for (;;) {
    const backend = admit(backends, ["ssh"], subject.options.backendName, subject);
    const suitable = suitableHosts(backends, backend, subject);
    const entry = rankedHosts(backends, backend, suitable, subject).find(({ name }) => !tried.has(name));
    if (!entry) throw whyNone(backend, suitable, tried);
    const chosen = {
      backend: backend.metadata.name,
      host: entry,
      mode: subject.options.mode ?? "Copy",
      port: subject.servedPort,
    };
    backends.reserve(subject, placementOf({ ...chosen, base: "" }, subject));
    try {
      const paths = await checkedPaths(accounts, backend, entry, subject.source?.path, {
        ...call,
        signal: within(answerTimeoutMs, call.signal),
      });
      return placementOf({ ...chosen, ...paths }, subject);
    } catch (error) {
      backends.reserve(subject, undefined);
      call.signal.throwIfAborted();
      tried.set(entry.name, error);
    }
  }
}

/** A host that may yet answer, or have room, is worth more than one that has refused. */
function whyNone({ metadata }: Backend, suitable: HostEntry[], tried: Map<string, unknown>): unknown {
  const errors = [...tried.values()];
  const isFull = suitable.some(({ name }) => !tried.has(name));
  const message = `waiting for room: the suitable hosts of "${metadata.name}" are at their capacity, or have serves.port in use`;
  return (
    errors.find((error) => !(error instanceof PermanentError)) ??
    (isFull ? new TransientError("NoCapacity", message) : errors[0])
  );
}

/** The back end's other instances, by the name of their host. */
function neighboursOf(backends: Backends, backend: string, { mark }: Subject): Map<string, Resident[]> {
  const others = residentsOf(backends, backend).filter(({ instance }) => instance !== mark.instance);
  return Map.groupBy(others, ({ host }) => host.name);
}

function anyServes(residents: Resident[] | undefined, servedPort: number | undefined): boolean {
  return servedPort !== undefined && (residents ?? []).some(({ port }) => port === servedPort);
}

export function isPortTaken(backends: Backends, { backend, host }: Site, subject: Subject): boolean {
  return anyServes(neighboursOf(backends, backend, subject).get(host.name), subject.servedPort);
}

function placementOf(details: Site, { mark }: Subject): Placement {
  const { user, address } = details.host;
  const resources = [
    `directory ${details.base}/${mark.instance} of ${user}@${address}`,
    `its lines in that account's authorized_keys`,
  ];
  if (details.mode === "Worktree") resources.push(`its worktree of ${details.path}`);
  return { backend: details.backend, resources, details };
}

function rankedHosts(backends: Backends, backend: Backend, suitable: HostEntry[], subject: SshSubject): HostEntry[] {
  const neighbours = neighboursOf(backends, backend.metadata.name, subject);
  const load = ({ name }: HostEntry): number => neighbours.get(name)?.length ?? 0;
  const isDown = ({ name }: HostEntry): number =>
    Number(backend.status?.hosts?.some((each) => each.name === name && !each.reachable) ?? false);

  const withRoom = suitable.filter(
    (entry) => load(entry) < (entry.capacity ?? Infinity) && !anyServes(neighbours.get(entry.name), subject.servedPort),
  );
  return withRoom.sort((a, b) => isDown(a) - isDown(b) || load(a) - load(b));
}

function suitableHosts(backends: Backends, backend: Backend, { options, namespace, source }: SshSubject): HostEntry[] {
  const path = source?.path;
  const taken = accountsOfOthers(backends, namespace);
  const demands: [(entry: HostEntry) => unknown, string][] = [
    [({ name }) => (options.host ?? name) === name, `is named "${options.host}"; set spec.provider.sshHost.host`],
    [
      (entry) => entry.shared || ((entry.namespace ?? namespace) === namespace && !taken.has(accountOf(entry))),
      `has an account that is namespace ${namespace}'s alone, or shared; ask the admin`,
    ],
    [
      ({ allowedPaths }) => !path || allowedPaths?.some((each) => isWithin(path, each)),
      `allows ${path}; ask the admin to add it to allowedPaths`,
    ],
  ];
  let hosts = backend.spec.ssh?.hosts ?? [];
  for (const [holds, otherwise] of demands) {
    hosts = hosts.filter(holds);
    if (hosts.length === 0)
      throw new PermanentError("NotAllowed", `no host of "${backend.metadata.name}" ${otherwise}`);
  }
  return hosts;
}

function accountOf({ address, port = 22, user, jumpHost, webSocketUrl }: HostEntry): string {
  return [user, address.toLowerCase(), port, jumpHost?.address, webSocketUrl].join(" ");
}

/** The accounts that any back end offers to another namespace, or that hold something of one. */
function accountsOfOthers(backends: Backends, namespace: string): Set<string> {
  const isAnother = (each: string): boolean => each !== namespace;
  const entries = backends.all().flatMap((backend) => {
    const { ssh, allowedNamespaces } = backend.spec;
    if (!ssh) return [];
    const offered = ssh.hosts.filter(({ namespace: only }) =>
      only ? isAnother(only) && allows(backend, only) : allowedNamespaces.some(isAnother),
    );
    const held = residentsOf(backends, backend.metadata.name).filter((each) => isAnother(each.namespace));
    return [...offered, ...held.map(({ host }) => host)];
  });
  return new Set(entries.map(accountOf));
}

async function checkedPaths(
  accounts: Accounts,
  backend: Backend,
  entry: HostEntry,
  asked: string | undefined,
  { signal }: Call,
): Promise<Pick<Site, "base" | "path">> {
  const { host } = accounts.of(backend, entry);
  const [base = "", path, ...allowed] = await resolvePaths(
    host,
    entry,
    asked ? [asked, ...(entry.allowedPaths ?? [])] : [],
    signal,
  );
  if (!asked) return { base };
  if (!path)
    throw new PermanentError("CopyFailed", `host ${entry.name} has no directory ${asked}; set spec.source.path`);
  if (!allowed.some((each) => isWithin(path, each))) {
    throw new PermanentError(
      "NotAllowed",
      `${asked} leads to ${path}, which is not under the allowedPaths of host ${entry.name}`,
    );
  }
  if (isWithin(path, base || "/") || isWithin(base, path)) {
    throw new PermanentError(
      "NotAllowed",
      `${asked} overlaps ${base}, where environments are made; to copy one, set spec.source.environment`,
    );
  }
  return { base, path };
}
