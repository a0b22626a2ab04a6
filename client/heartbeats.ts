import { formatTime, parseDuration, timerDelay } from "../base/time.ts";
import type { Environment } from "../crds/environment.ts";
import { requestKey } from "../crds/names.ts";
import { templates } from "../kube/resources.ts";
import type { Tracked } from "./tracked.ts";

/** A few commands in a row are over before their heartbeat is written, and never compete with it. */
const firstDelayMs = 250;
/** The operator looks at the root after a heartbeat, but no more often than this. */
const gapAfterCommandMs = 2000;
const longestGapMs = 60_000;

export function heartbeat(tracked: Tracked, environment: Environment): Promise<Environment> {
  return tracked.patch(environment, { annotations: { [requestKey("heartbeat")]: formatTime(Date.now()) } });
}

/** Tells the operator that an environment is in use, beside the commands and never in their way. */
export class Heartbeats {
  readonly #tracked: Tracked;
  readonly #environment: Environment;
  readonly #failed: (error: unknown) => void;
  #idleTimeout: Promise<string | undefined> | undefined;
  #gapMs = longestGapMs;
  #running = 0;
  #lastAt = -Infinity;
  #due: { at: number; timer: NodeJS.Timeout } | undefined;
  #sending: Promise<void> = Promise.resolve();

  constructor(tracked: Tracked, environment: Environment, failed: (error: unknown) => void) {
    this.#tracked = tracked;
    this.#environment = environment;
    this.#failed = failed;
  }

  /** The environment is in use until `work` settles. */
  during(work: Promise<unknown>): void {
    this.#running++;
    this.#beatSoon(this.#environment.spec.lifetime?.idleTimeout ? 0 : firstDelayMs);
    const ended = (): void => {
      this.#running--;
      this.#beatSoon(firstDelayMs);
    };
    work.then(ended, ended);
  }

  /** Writes the heartbeat that is due, if any, at once. It never rejects. */
  readonly flush = (): Promise<void> => {
    if (!this.#due) return this.#sending;
    clearTimeout(this.#due.timer);
    this.#due = undefined;
    if (pending.delete(this) && pending.size === 0) process.off("beforeExit", flushAll);
    this.#lastAt = performance.now();
    return (this.#sending = this.#beat());
  };

  async #beat(): Promise<void> {
    this.#idleTimeout ??= this.#findIdleTimeout();
    const failure = heartbeat(this.#tracked, this.#environment).then(
      () => undefined,
      (error: unknown) => ({ error }),
    );
    const idleTimeout = await this.#idleTimeout;
    if (idleTimeout) this.#gapMs = Math.min(Math.max(parseDuration(idleTimeout) / 3, firstDelayMs), longestGapMs);
    if (this.#running > 0) this.#beatAt(this.#lastAt + this.#gapMs);
    const failed = await failure;
    if (failed && idleTimeout) this.#failed(failed.error);
  }

  async #findIdleTimeout(): Promise<string | undefined> {
    const { metadata, spec } = this.#environment;
    if (spec.lifetime?.idleTimeout || !spec.templateName) return spec.lifetime?.idleTimeout;
    const key = { namespace: metadata.namespace, name: spec.templateName };
    const template = await this.#tracked.api.get(templates, key).catch(() => undefined);
    return template?.spec.environment?.lifetime?.idleTimeout;
  }

  #beatSoon(delayMs: number): void {
    this.#beatAt(Math.max(performance.now() + delayMs, this.#lastAt + Math.min(gapAfterCommandMs, this.#gapMs)));
    if (pending.size === 0) process.once("beforeExit", flushAll);
    pending.add(this);
  }

  #beatAt(at: number): void {
    if (this.#due && this.#due.at <= at) return;
    clearTimeout(this.#due?.timer);
    this.#due = { at, timer: setTimeout(() => void this.flush(), timerDelay(at - performance.now())).unref() };
  }
}

/** A program that simply ends still reports its last commands, without waiting for a timer. */
const pending = new Set<Heartbeats>();

function flushAll(): void {
  for (const heartbeats of pending) void heartbeats.flush();
}
