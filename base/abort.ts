/** Calls `listener` when `signal` aborts, or now if it has. The result stops listening. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  if (signal.aborted) listener();
  else signal.addEventListener("abort", listener, { once: true });
  return () => signal.removeEventListener("abort", listener);
}

/** Stops waiting for `work` when `signal` aborts. A result that comes after that goes to `discard`. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal, discard?: (late: T) => void): Promise<T> {
  return new Promise((resolve, reject) => {
    const forget = onAbort(signal, () => reject(signal.reason));
    work.then((result) => (signal.aborted ? discard?.(result) : resolve(result)), reject).then(forget, forget);
  });
}

/** Runs `work` with a signal that also aborts when it ends, which stops whatever it started in parallel. */
export async function scoped<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  const ended = new AbortController();
  try {
    return await work(AbortSignal.any([signal, ended.signal]));
  } finally {
    ended.abort();
  }
}
