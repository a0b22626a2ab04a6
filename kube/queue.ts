import { backoff, timerDelay } from "../base/time.ts";

const backlogBatch = 16;

export interface QueueOptions {
  workers: number;
  /** Resolves to the time at which the key needs handling again, which may be nothing or Infinity. */
  handle(key: string): Promise<number | undefined>;
  failed(key: string, error: unknown): void;
  /** Asked at the start, of each key added so far. Those that can wait give way to all others, and to I/O. */
  canWait?(key: string): boolean;
}

/** Handles each key by one worker at a time, once however often it was added, and retries it with backoff. */
export class Queue {
  readonly #options: QueueOptions;
  readonly #waiting = new Set<string>();
  readonly #backlog = new Set<string>();
  readonly #active = new Map<string, Promise<void>>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #failures = new Map<string, number>();
  readonly #counts = { handled: 0, failed: 0 };
  #open = false;
  #isRefilling = false;

  constructor(options: QueueOptions) {
    this.#options = options;
  }

  /** The keys that wait, are in hand or are failing now, and the turns that have ended so far. */
  get load(): Record<"waiting" | "active" | "retrying" | "handled" | "failed", number> {
    const waiting = this.#waiting.size + this.#backlog.size;
    return { waiting, active: this.#active.size, retrying: this.#failures.size, ...this.#counts };
  }

  add(key: string): void {
    this.#backlog.delete(key);
    this.#waiting.add(key);
    // Not at once: the caller may be midway through updating what the handler reads.
    queueMicrotask(() => this.#dispatch());
  }

  start(): void {
    for (const key of this.#waiting) {
      if (!this.#options.canWait?.(key)) continue;
      this.#waiting.delete(key);
      this.#backlog.add(key);
    }
    this.#open = true;
    this.#dispatch();
  }

  /** Resolves once the keys in hand are done. */
  async stop(): Promise<void> {
    this.#open = false;
    await Promise.all(this.#active.values());
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }

  #dispatch(): void {
    for (const key of this.#waiting) {
      if (!this.#open || this.#active.size >= this.#options.workers) return;
      if (this.#active.has(key)) continue;
      this.#waiting.delete(key);
      const done = this.#run(key).finally(() => {
        this.#active.delete(key);
        this.#dispatch();
      });
      this.#active.set(key, done);
    }
    if (!this.#open || this.#backlog.size === 0 || this.#isRefilling) return;
    this.#isRefilling = true;
    setImmediate(() => this.#takeFromBacklog());
  }

  #takeFromBacklog(): void {
    this.#isRefilling = false;
    const room = Math.min(this.#options.workers - this.#active.size, backlogBatch);
    for (const key of this.#backlog.values().take(room)) this.add(key);
  }

  async #run(key: string): Promise<void> {
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    let againAt: number | undefined;
    try {
      againAt = await this.#options.handle(key);
      this.#failures.delete(key);
      this.#counts.handled++;
    } catch (error) {
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      this.#counts.failed++;
      this.#options.failed(key, error);
      againAt = Date.now() + backoff(failures, 50, 30_000);
    }
    if (againAt === undefined || againAt === Infinity) return;
    this.#timers.set(
      key,
      setTimeout(() => this.add(key), timerDelay(againAt - Date.now())),
    );
  }
}
