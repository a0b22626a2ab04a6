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
