import { constants } from "node:os";

/** Calls `leave` at the first interrupt, with the exit code that a shell would give. A second one ends the process. */
export function onInterrupt(leave: (code: number) => void): void {
  let wasInterrupted = false;
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => {
      const code = 128 + constants.signals[signal];
      // A closing terminal can send HUP twice, once by itself and once through the shell.
      if (wasInterrupted && signal !== "SIGHUP") process.exit(code);
      if (!wasInterrupted) leave(code);
      wasInterrupted = true;
    });
  }
}

/** Aborts at an interrupt, and sets the exit code. */
export function interruption(): AbortSignal {
  const interrupted = new AbortController();
  onInterrupt((code) => {
    process.exitCode = code;
    interrupted.abort(new Error("interrupted"));
  });
  return interrupted.signal;
}

export const brokenPipe = 141;

interface EarlyExit {
  leave: (code: number) => void;
  /** The command's own code; or, once it has been stopped, that of the first cause to leave. */
  codeOf: (own: Promise<number>) => Promise<number>;
}

/** For a command on the far side, which `stop` must end before the plugin may. An interrupt is one cause to leave. */
export function earlyExit(stop: () => Promise<unknown>): EarlyExit {
  const left = Promise.withResolvers<number>();
  let leaving: Promise<number> | undefined;
  function leave(code: number): void {
    const done = (): number => code;
    left.resolve((leaving ??= stop().then(done, done)));
  }
  onInterrupt(leave);
  return { leave, codeOf: (own) => Promise.race([left.promise, own.then((code) => leaving ?? code)]) };
}
