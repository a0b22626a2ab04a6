import { unlessAborted } from "./abort.ts";

interface Lane {
  running: number;
  waiting: Set<() => void>;
}

/** Bounds how much work runs at once, in all and for each key, so that one slow host cannot take every slot. */
export class Limiter {
  readonly #perKey: number;
  readonly #lanes = new Map<string, Lane>();
  #room: number;

  constructor(total: number, perKey: number = total) {
    this.#room = total;
    this.#perKey = perKey;
  }

  async run<T>(key: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const lane = this.#lanes.getOrInsertComputed(key, () => ({ running: 0, waiting: new Set() }));
    const { promise: turn, resolve: start } = Promise.withResolvers<void>();
    lane.waiting.add(start);
    this.#admit();
    try {
      await unlessAborted(turn, signal);
      return await work();
    } finally {
      if (!lane.waiting.delete(start)) {
        lane.running--;
        this.#room++;
      }
      // To the back, so that the keys take turns.
      this.#lanes.delete(key);
      if (lane.running + lane.waiting.size > 0) this.#lanes.set(key, lane);
      this.#admit();
    }
  }

  #admit(): void {
    for (const lane of this.#lanes.values()) {
      for (const start of lane.waiting) {
        if (this.#room === 0) return;
        if (lane.running === this.#perKey) break;
        lane.waiting.delete(start);
        lane.running++;
        this.#room--;
        start();
      }
    }
  }
}
