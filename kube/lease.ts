import { setTimeout as sleep } from "node:timers/promises";
import { formatTime } from "../base/time.ts";
import { group } from "../crds/names.ts";
import type { StoredObject } from "../crds/object.ts";
import type { Api } from "./api.ts";
import { isApiError } from "./connection.ts";
import { Informer } from "./informer.ts";
import { keyOf, pathOf, type Resource } from "./resources.ts";

export interface Lease extends StoredObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

export const leases: Resource<Lease> = { apiVersion: "coordination.k8s.io/v1", kind: "Lease", plural: "leases" };

const noteKey = `${group}/handover`;

export interface Candidate {
  api: Api;
  key: { namespace: string; name: string };
  /** No two live processes may share one. A process that finds its own in the Lease takes that back at once. */
  identity: string;
  /** How long a Lease that does not change is respected. Its holder gives up after four fifths of that. */
  durationSeconds: number;
  /** `heldMs` is how long that one had held the Lease at its last renewal. */
  standingBy(holder: string, heldMs: number): void;
  /** It tries again after this. */
  failed(error: unknown): void;
}

export interface Term {
  /** What the holder before left on releasing it, or else "". */
  note: string;
  /** Rejects when the holder must stop at once, before anyone else may start. */
  lost: Promise<never>;
  /** Call it only once all work has stopped: a standby takes over at once. */
  release(note?: string): Promise<void>;
}

/** The API server insists on six fractional digits. */
function microTime(): string {
  return formatTime(Date.now()).replace("Z", "000Z");
}

/**
 * Resolves once the Lease is the candidate's, or to nothing if `signal` aborts first. Expiry is counted on the local
 * clock from the last change seen, so the nodes' clocks need not agree.
 */
export async function acquire(candidate: Candidate, signal: AbortSignal): Promise<Term | undefined> {
  const { api, key, identity } = candidate;
  const informer = new Informer(api, leases, { namespace: key.namespace, fieldSelector: `metadata.name=${key.name}` });
  let changed = new AbortController();
  let freeAt = 0;
  informer.subscribe((current, previous) => {
    // The holder of a Lease that was deleted does not know it yet.
    const spec = (current ?? previous)?.spec ?? {};
    const { holderIdentity: holder, leaseDurationSeconds = 0, acquireTime = "", renewTime = "" } = spec;
    const isTaken = holder && holder !== identity;
    freeAt = isTaken ? performance.now() + leaseDurationSeconds * 1000 : 0;
    if (isTaken && holder !== previous?.spec?.holderIdentity)
      candidate.standingBy(holder, Date.parse(renewTime) - Date.parse(acquireTime) || 0);
    changed.abort();
  });

  const over = new AbortController();
  await informer.start(AbortSignal.any([signal, over.signal]), (error) => candidate.failed(error));
  while (!signal.aborted) {
    changed = new AbortController();
    const now = performance.now();
    const note = informer.get(key)?.metadata.annotations?.[noteKey] ?? "";
    if (now >= freeAt && (await take(candidate, informer))) {
      over.abort();
      return { note, ...hold(candidate, now) };
    }
    const waitMs = now < freeAt ? freeAt - now : 1000;
    await sleep(waitMs, undefined, { signal: AbortSignal.any([signal, changed.signal]) }).catch(() => {});
  }
  return undefined;
}

/** The write is checked against the version that was seen to be free, so only one candidate's succeeds. */
async function take(candidate: Candidate, informer: Informer<Lease>): Promise<boolean> {
  const { api, key, identity, durationSeconds } = candidate;
  const seen = informer.get(key);
  const spec = {
    holderIdentity: identity,
    leaseDurationSeconds: durationSeconds,
    acquireTime: microTime(),
    renewTime: microTime(),
    leaseTransitions: (seen?.spec?.leaseTransitions ?? -1) + 1,
  };
  // A note is for the next holder alone.
  const annotations = { ...seen?.metadata.annotations, [noteKey]: "" };
  try {
    if (seen) await api.replace(leases, { metadata: { ...seen.metadata, annotations }, spec });
    else await api.create(leases, { metadata: { ...key, annotations }, spec });
    return true;
  } catch (error) {
    if (!isApiError(error, 409)) candidate.failed(error);
    await informer.refresh(key).catch(() => {});
    return false;
  }
}

/** The deadline counts from when a renewal was sent, which is before any standby can have seen it. */
function hold(candidate: Candidate, takenAt: number): Omit<Term, "note"> {
  const { api, key, identity, durationSeconds } = candidate;
  const patienceMs = durationSeconds * 800;
  const { promise: lost, reject } = Promise.withResolvers<never>();
  let renewedAt = takenAt;
  let isOver = false;
  // A renewal does not wait for the one before: that may be on a dead connection, or only slow.
  const renewals = setInterval(() => void renew(), patienceMs / 6);
  let deadline = setTimeout(checkDeadline, 0);

  function end(cause?: string): void {
    if (cause && !isOver) reject(new Error(`lost the Lease ${keyOf(key)}: ${cause}`));
    isOver = true;
    clearInterval(renewals);
    clearTimeout(deadline);
  }

  function checkDeadline(): void {
    const leftMs = renewedAt + patienceMs - performance.now();
    if (leftMs > 0) deadline = setTimeout(checkDeadline, leftMs);
    else end(`it could not be renewed for ${patienceMs / 1000} s`);
  }

  function write(values: Record<string, string>): Promise<Lease> {
    const changes = Object.entries(values).map(([path, value]) => ({ op: "add", path, value }));
    const body = [{ op: "test", path: "/spec/holderIdentity", value: identity }, ...changes];
    const request = { method: "PATCH", path: pathOf(leases, key), contentType: "application/json-patch+json", body };
    return api.connection.request({ ...request, urgentWithinMs: patienceMs });
  }

  async function renew(): Promise<void> {
    const sentAt = performance.now();
    try {
      await write({ "/spec/renewTime": microTime() });
      renewedAt = Math.max(renewedAt, sentAt);
    } catch (error) {
      if (isApiError(error, 404, 422)) end("it was deleted, or has another holder");
      else candidate.failed(error);
    }
  }

  return {
    lost,
    async release(note = "") {
      end();
      const notePath = `/metadata/annotations/${noteKey.replace("/", "~1")}`;
      await write({ "/spec/holderIdentity": "", [notePath]: note }).catch((error: unknown) => candidate.failed(error));
    },
  };
}
