import { randomUUID } from "node:crypto";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { scoped } from "../../base/abort.ts";
import { messageOf, PermanentError, TransientError } from "../../base/errors.ts";
import { SharedWork } from "../../base/shared-work.ts";
import { DiskUsage } from "./disk-usage.ts";

/** A directory that never changes once it is built, and what its builder learned. */
export interface Stored<T = unknown> {
  readonly key: string;
  readonly directory: string;
  readonly value: T;
}

export interface Recipe<T> {
  /** Equal keys mean equal contents, and the same right to read them. */
  key: string;
  /** The repository, for messages. */
  subject: string;
  /** How long it is kept unused, if its room is not needed. */
  keepMs?: number;
  /** The most of the whole store that it may take, so that what is merely handy does not drive out the rest. */
  share?: number;
  build(directory: string, signal: AbortSignal): Promise<T>;
}

interface Entry {
  stored: Stored;
  keepMs: number;
  superseded?: boolean;
  usedAt: number;
}

/** Long enough for a machine to start between `prepare` and `open`. */
export const briefly = 30 * 60_000;
/** For what is costly to fetch again. */
export const forDays = 7 * 24 * 3_600_000;
const measureEveryMs = 200;

/** All that the cache keeps on disk. An entry is safe from eviction until the signal of each who obtained it aborts. */
export class DiskStore {
  readonly #directory: string;
  readonly #maxBytes: number;
  readonly #log: Logger;
  readonly #entries = new Map<string, Entry>();
  readonly #holders = new Map<string, Set<AbortSignal>>();
  readonly #builds = new SharedWork<Stored>();
  readonly #usage = new DiskUsage();
  readonly #pending = new Set<Promise<unknown>>();

  constructor(directory: string, maxBytes: number, log: Logger) {
    this.#directory = directory;
    this.#maxBytes = maxBytes;
    this.#log = log;
  }

  async obtain<T>(recipe: Recipe<T>, signal: AbortSignal): Promise<Stored<T>> {
    // Holding the key first leaves no moment between the build's end and its use in which to evict it.
    this.#holdKey(recipe.key, signal);
    const stored =
      this.#entries.get(recipe.key)?.stored ??
      (await this.#builds.join(recipe.key, (shared) => this.#tracked(this.#build(recipe, shared)), signal));
    return stored as Stored<T>;
  }

  find(key: string, signal: AbortSignal): Stored | undefined {
    const stored = this.#entries.get(key)?.stored;
    return stored && this.hold(stored, signal) ? stored : undefined;
  }

  /** False when the entry is gone. */
  hold(stored: Stored, signal: AbortSignal): boolean {
    if (this.#entries.get(stored.key)?.stored !== stored) return false;
    this.#holdKey(stored.key, signal);
    return true;
  }

  /** The entries whose keys start with `prefix` and that are not superseded, the last built first. */
  newest(prefix: string): Stored[] {
    const current = [...this.#entries.values()].filter((entry) => !entry.superseded);
    return current.flatMap(({ stored }) => (stored.key.startsWith(prefix) ? [stored] : [])).reverse();
  }

  /** Marks an entry that nothing more should be built on. Snapshots that are already prepared may still need it. */
  supersede(stored: Stored): void {
    const entry = this.#entries.get(stored.key);
    if (entry) Object.assign(entry, { keepMs: briefly, superseded: true });
  }

  expire(now: number): void {
    for (const key of this.#holders.keys()) if (!this.#isHeld(key)) this.#holders.delete(key);
    for (const entry of this.#unused()) if (now - entry.usedAt > entry.keepMs) this.#evict(entry);
  }

  /** Resolves once no build or removal is under way. */
  async settled(): Promise<void> {
    while (this.#pending.size > 0) await Promise.allSettled(this.#pending);
  }

  async #build<T>(recipe: Recipe<T>, signal: AbortSignal): Promise<Stored<T>> {
    const directory = join(this.#directory, randomUUID());
    await mkdir(directory, { recursive: true });
    let building: Promise<T> | undefined;
    let watching: Promise<never> | undefined;
    try {
      const value = await scoped(signal, (scope) => {
        building = recipe.build(directory, scope);
        watching = this.#watch(directory, recipe, scope);
        return Promise.race([building, watching]);
      }).finally(() => Promise.allSettled([building, watching]));
      await this.#makeRoomFor(directory, recipe);
      signal.throwIfAborted();
      const stored = { key: recipe.key, directory, value };
      this.#entries.set(recipe.key, { stored, keepMs: recipe.keepMs ?? briefly, usedAt: Date.now() });
      return stored;
    } catch (error) {
      await this.#remove(directory);
      throw error;
    }
  }

  async #watch(directory: string, recipe: Recipe<unknown>, signal: AbortSignal): Promise<never> {
    for (;;) {
      await sleep(measureEveryMs, undefined, { signal });
      await this.#makeRoomFor(directory, recipe);
    }
  }

  async #makeRoomFor(directory: string, { subject, share }: Recipe<unknown>): Promise<void> {
    const limit = `the source cache's limit of ${Math.round(this.#maxBytes / 2 ** 20)} MiB`;
    const bytes = await this.#usage.measure(directory);
    if (share && bytes > share * this.#maxBytes)
      throw new PermanentError(
        "SourceCacheFull",
        `${subject} is over ${share * 100}% of ${limit}; raise the Helm value sourceCache.maxSize`,
      );
    if (bytes > this.#maxBytes) {
      throw new PermanentError(
        "RepositoryTooLarge",
        `${subject} is larger than ${limit}; set spec.source.git.depth, or raise the Helm value sourceCache.maxSize`,
      );
    }
    if (this.#usage.total <= this.#maxBytes) return;
    for (const entry of this.#unused()) {
      this.#evict(entry);
      if (this.#usage.total <= this.#maxBytes) return;
    }
    throw new TransientError(
      "SourceCacheFull",
      `${subject} does not fit in ${limit} beside what is in use; if this lasts, raise the Helm value sourceCache.maxSize`,
    );
  }

  #holdKey(key: string, signal: AbortSignal): void {
    signal.throwIfAborted();
    this.#holders.getOrInsertComputed(key, () => new Set()).add(signal);
    const entry = this.#entries.get(key);
    if (entry) entry.usedAt = Date.now();
  }

  #isHeld(key: string): boolean {
    const holders = this.#holders.get(key) ?? new Set();
    for (const signal of holders) if (signal.aborted) holders.delete(signal);
    return holders.size > 0;
  }

  #unused(): Entry[] {
    return [...this.#entries.values()]
      .filter(({ stored }) => !this.#isHeld(stored.key))
      .sort((a, b) => a.usedAt - b.usedAt);
  }

  #evict({ stored }: Entry): void {
    this.#entries.delete(stored.key);
    void this.#tracked(this.#remove(stored.directory));
  }

  async #remove(directory: string): Promise<void> {
    this.#usage.forget(directory);
    await rm(directory, { recursive: true, force: true, maxRetries: 3 }).catch((error: unknown) =>
      this.#log.error({ directory, error: messageOf(error) }, "could not remove a cache entry"),
    );
  }

  #tracked<T>(work: Promise<T>): Promise<T> {
    this.#pending.add(work);
    return work.finally(() => this.#pending.delete(work));
  }
}
