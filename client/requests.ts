import { messageOf } from "../base/errors.ts";
import { durationPattern, formatTime, parseDuration, parseTime } from "../base/time.ts";
import type { Environment } from "../crds/environment.ts";
import { finalizer, type Request, requestKey } from "../crds/names.ts";
import { environments } from "../kube/resources.ts";
import { reporter, unlessStopped, type WaitOptions } from "./progress.ts";
import { DeletedError, describeStatus, EnvironmentError, isReady, isSettled } from "./status.ts";
import type { Tracked } from "./tracked.ts";

export interface RequestOptions extends WaitOptions {
  /** With false, the call resolves as soon as the request is stored. */
  wait?: boolean;
}

export interface DestroyOptions extends RequestOptions {
  /** Unsaved work is destroyed too. */
  discard?: boolean;
}

export interface Destroyed {
  /** The suspended Environment that now holds the unsaved work. */
  keptAs?: string;
  /** What may remain after an abandon. */
  leftBehind?: string[];
}

export type Verb = Exclude<Request, "heartbeat" | "extend-until">;

const phaseOf = (environment: Environment): string => environment.status?.phase ?? "";
const isEnding = (environment: Environment): boolean => ["Destroying", "Destroyed"].includes(phaseOf(environment));

const succeeded: Record<Verb, (environment: Environment) => boolean> = {
  suspend: (environment) => ["Suspended", "Retiring"].includes(phaseOf(environment)),
  resume: (environment) => phaseOf(environment) === "Ready" && isReady(environment),
  retire: (environment) => ["Retiring", "Destroyed"].includes(phaseOf(environment)),
  retry: (environment) => !["Failed", "Destroyed"].includes(phaseOf(environment)),
  abandon: (environment) => phaseOf(environment) === "Destroyed",
};

export async function ask(tracked: Tracked, verb: Verb, options: RequestOptions): Promise<Environment> {
  const { name } = tracked.key;
  const before = await unlessStopped(() => tracked.get(), options.signal);
  const refuse = (message: string): Error => new EnvironmentError(message, before);
  const ends = verb === "retire" || verb === "abandon";
  if (ends && phaseOf(before) === "Destroyed") return before;
  if (!ends && isEnding(before)) throw refuse(`cannot ${verb} ${name}, which is ${describeStatus(before)}`);
  if (verb === "retry" && phaseOf(before) !== "Failed")
    throw refuse(`${name} has not failed; it is ${describeStatus(before)}`);
  if (verb === "resume" && phaseOf(before) === "Failed")
    throw refuse(`${name} is ${describeStatus(before)}; use kubectl env retry`);

  const asked = await tracked.request(before, verb);
  if (options.wait === false) return asked;
  const after = await outcomeOf(tracked, verb, asked, options);
  if (!succeeded[verb](after)) throw new EnvironmentError(`${name} is ${describeStatus(after)}`, after);
  return after;
}

export async function extend(tracked: Tracked, by: string | Date, options: RequestOptions): Promise<Environment> {
  const { name } = tracked.key;
  const before = await unlessStopped(() => tracked.get(), options.signal);
  const expiresAt = parseTime(before.status?.expiresAt);
  if (expiresAt === undefined)
    throw new EnvironmentError(`${name} has no TTL running; it is ${describeStatus(before)}`, before);
  const text = typeof by === "string" ? by : by.toISOString();
  const until = durationPattern.test(text) ? Math.max(expiresAt, Date.now()) + parseDuration(text) : parseTime(text);
  if (until === undefined)
    throw new TypeError(`"${text}" is neither a duration such as 2h nor a time such as 2030-01-31T12:00:00Z`);
  if (until < expiresAt) {
    const message = `${name} expires later already, at ${formatTime(expiresAt)}; to shorten that, edit spec.lifetime.ttl`;
    throw new EnvironmentError(message, before);
  }

  const asked = await tracked.request(before, "extend-until", until);
  if (options.wait === false) return asked;
  const after = await outcomeOf(tracked, "extend-until", asked, options);
  const granted = parseTime(after.status?.expiresAt);
  if (granted === undefined) throw new EnvironmentError(`${name} has been destroyed`, after);
  if (granted >= until) return after;
  const message = `${name} expires at ${formatTime(granted)}, the longest lifetime that the admin allows`;
  throw new EnvironmentError(message, after);
}

async function outcomeOf(
  tracked: Tracked,
  request: Request,
  asked: Environment,
  options: WaitOptions,
): Promise<Environment> {
  const report = reporter(options, request === "resume" || request === "retry");
  const isAnswered = (environment: Environment): boolean => {
    const { metadata, status } = environment;
    // If somebody has asked again meanwhile, the operator may only ever see theirs.
    const value = metadata.annotations?.[requestKey(request)];
    const counts =
      value === undefined || status?.observedRequests?.[request] === value || status?.phase === "Destroyed";
    if (counts) report(environment);
    return counts && isSettled(environment);
  };
  const after = await tracked.until(isAnswered, options.signal, asked);
  if (!after) throw new DeletedError(tracked.key.name);
  return after;
}

export async function destroy(tracked: Tracked, options: DestroyOptions): Promise<Destroyed> {
  const { api } = tracked;
  const before = await unlessStopped(() => tracked.get(), options.signal);
  let last = before;
  const { finalizers = [], deletionTimestamp } = last.metadata;
  // A warm claim is Ready before it has its finalizer. Without that it would vanish before it could say what was kept.
  const isUnheld = phaseOf(last) === "Ready" && !deletionTimestamp && !finalizers.includes(finalizer);
  const setsDiscard = options.discard && last.spec.unsavedWork !== "Discard" && phaseOf(last) !== "Destroyed";
  if (isUnheld || setsDiscard) {
    last = await tracked.patch(last, {
      finalizers: isUnheld ? [...finalizers, finalizer] : undefined,
      spec: setsDiscard ? { unsavedWork: "Discard" } : undefined,
    });
  }
  await api.delete(environments, last.metadata).catch(async (cause: unknown) => {
    if (setsDiscard) await undoDiscard(tracked, before, cause);
    throw cause;
  });
  if (options.wait === false) return {};
  const report = reporter(options, false);
  const remember = (environment: Environment): boolean => {
    report((last = environment));
    return false;
  };
  await tracked.until(remember, options.signal, last);
  const { keptAs, leftBehind } = last.status ?? {};
  return { ...(keptAs && { keptAs }), ...(leftBehind && { leftBehind }) };
}

/** Discard was meant for one delete. Left in the spec, it would let a later one, or the TTL, take the work unasked. */
async function undoDiscard(tracked: Tracked, before: Environment, cause: unknown): Promise<void> {
  await tracked.patch(before, { spec: { unsavedWork: before.spec.unsavedWork ?? null } }).catch(() => {
    const risk = `${tracked.key.name} may be left with spec.unsavedWork: Discard; remove that to protect its work`;
    throw new Error(`${messageOf(cause)}; ${risk}`, { cause });
  });
}
