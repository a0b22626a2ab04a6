import { PermanentError, TransientError } from "../base/errors.ts";
import type { Backend, BackendKind } from "../crds/backend.ts";
import type { Placement } from "../crds/instance.ts";
import { finalizer } from "../crds/names.ts";
import type { Subject } from "./provider.ts";

export interface Tenant {
  instance: string;
  namespace: string;
  placement: Placement;
}

/** What the operator knows of back ends, from its caches. */
export interface Backends {
  all(): Backend[];
  get(name: string): Backend | undefined;
  /** The decoded entries of a Secret in the operator's namespace. */
  secret(name: string): Record<string, string> | undefined;
  /** The instances that are placed on a back end, or about to be. */
  tenantsOf(backend: string): Tenant[];
  /** Makes a placement count at once, before it is stored; or with none, takes that back. */
  reserve(subject: Subject, placement: Placement | undefined): void;
}

export function allows({ spec: { allowedNamespaces } }: Backend, namespace: string): boolean {
  return allowedNamespaces.includes(namespace) || allowedNamespaces.includes("*");
}

/** The back end on which `subject` may be placed now. Reserve before the next await, or the answer may no longer hold. */
export function admit(backends: Backends, kinds: BackendKind[], name: string | undefined, subject: Subject): Backend {
  const { namespace } = subject;
  const isOfKind = ({ spec }: Backend): boolean => kinds.some((kind) => spec[kind]);
  const backend = name
    ? backends.get(name)
    : onlyOne(backends.all().filter((each) => isOfKind(each) && allows(each, namespace)));
  if (!backend) {
    const which = name
      ? `EnvironmentBackend "${name}"`
      : `an EnvironmentBackend of kind ${kinds.join(" or ")} that allows this namespace`;
    throw new TransientError("BackendNotReady", `waiting for ${which}`);
  }
  const { metadata, spec } = backend;
  const it = `EnvironmentBackend "${metadata.name}"`;
  if (!allows(backend, namespace)) {
    throw new PermanentError(
      "NotAllowed",
      `${it} does not allow namespace ${namespace}; ask the admin to add it to allowedNamespaces`,
    );
  }
  if (!isOfKind(backend))
    throw new PermanentError("NotAllowed", `${it} is not of kind ${kinds.join(" or ")}; set backendName`);
  // Without its finalizer, it could vanish under the environment.
  if (metadata.deletionTimestamp || !metadata.finalizers?.includes(finalizer)) {
    throw new TransientError("BackendNotReady", `${it} is being ${metadata.deletionTimestamp ? "deleted" : "set up"}`);
  }
  const limit = spec.limits?.environmentsPerNamespace ?? Infinity;
  if (othersOfNamespace(backends, metadata.name, subject).length >= limit)
    throw new TransientError("QuotaExceeded", `waiting for room: ${it} allows a namespace ${limit} environments`);
  return backend;
}

/** What counts against the subject, under a back end's limits for each namespace. */
export function othersOfNamespace(backends: Backends, backend: string, { namespace, mark }: Subject): Tenant[] {
  return backends.tenantsOf(backend).filter((each) => each.namespace === namespace && each.instance !== mark.instance);
}

function onlyOne(candidates: Backend[]): Backend | undefined {
  if (candidates.length <= 1) return candidates[0];
  const names = candidates.map(({ metadata }) => metadata.name).join(", ");
  throw new PermanentError("NotAllowed", `several back ends would do (${names}); set backendName to one`);
}

export function backendNamed(backends: Backends, name: string): Backend {
  const backend = backends.get(name);
  if (!backend) throw new TransientError("BackendNotReady", `EnvironmentBackend "${name}" is gone; create it again`);
  return backend;
}

export function secretOf(backends: Backends, { metadata }: Backend, name: string): Record<string, string> {
  const secret = backends.secret(name);
  if (secret) return secret;
  throw new TransientError(
    "BackendNotReady",
    `waiting for Secret "${name}" in the operator's namespace, for back end "${metadata.name}"`,
  );
}
