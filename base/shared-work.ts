import { unlessAborted } from "./abort.ts";

interface Run<T> {
  result: Promise<T>;
  controller: AbortController;
  waiters: number;
}

type Work<T> = (signal: AbortSignal) => Promise<T>;

/**
 * Runs one piece of work for all who ask for a key at once. Its signal aborts when it ends, or when the last of them
 * leaves. One who gives no signal never leaves.
 */
export class SharedWork<T> {
  readonly #runs = new Map<string, Run<T>>();

  isRunning(key: string): boolean {
    return this.#runs.has(key);
  }

  async join(key: string, work: Work<T>, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    const run = this.#runs.get(key) ?? this.#start(key, work);
    run.waiters += 1;
    try {
      return await resultOf(run, signal);
    } finally {
      run.waiters -= 1;
      if (run.waiters === 0) run.controller.abort();
    }
  }

  /** All who ask during a run share the next one, so no answer predates its question. */
  async joinNext(key: string, work: Work<T>, signal?: AbortSignal): Promise<T> {
    const earlier = this.#runs.get(key);
    if (earlier) await Promise.allSettled([resultOf(earlier, signal)]);
    return this.join(key, work, signal);
  }

  #start(key: string, work: Work<T>): Run<T> {
    const controller = new AbortController();
    controller.signal.addEventListener("abort", () => this.#runs.delete(key));
    const run = { controller, waiters: 0, result: work(controller.signal).finally(() => controller.abort()) };
    this.#runs.set(key, run);
    return run;
  }
}

function resultOf<T>({ result }: Run<T>, signal: AbortSignal | undefined): Promise<T> {
  return signal ? unlessAborted(result, signal) : result;
}
