import { spawn } from "node:child_process";
import { onAbort } from "../../base/abort.ts";

export interface ProcessOptions {
  cwd: string;
  /** The whole environment, apart from PATH. */
  env?: Record<string, string>;
  signal: AbortSignal;
  input?: string;
  /** Takes the output record by record, in place of the returned string, so that its size does not matter. */
  records?: { separator: string; each(record: string): void };
  /** The process is ended after this long with no output. */
  silenceMs?: number;
}

export class ProcessFailed extends Error {
  readonly stderr: string;
  /** Null when a signal ended it. */
  readonly exitCode: number | null;
  readonly stalled: boolean;

  constructor(program: string, exitCode: number | null, stderr: string, stalled = false) {
    super(`${program} failed: ${stderr.trim()}`);
    this.stderr = stderr;
    this.exitCode = exitCode;
    this.stalled = stalled;
  }
}

const maxOutputLength = 32 * 2 ** 20;
const keptStderrLength = 8192;

/** Runs a program and returns its output. An abort ends its children too, and settles only once they are gone. */
export async function runProcess(program: string, args: string[], options: ProcessOptions): Promise<string> {
  const { cwd, signal, records, silenceMs } = options;
  signal.throwIfAborted();
  const env = { PATH: process.env["PATH"], LC_ALL: "C", ...options.env };
  const child = spawn(program, args, { cwd, env, detached: true });
  let stdout = "";
  let stderr = "";
  let stopped: { because: unknown } | undefined;
  const stop = (because: unknown): void => {
    stopped ??= { because };
    try {
      if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
    } catch {
      // It has already ended.
    }
  };
  const stall = (): void =>
    stop(new ProcessFailed(program, null, `no progress for ${(silenceMs ?? 0) / 1000} s`, true));
  const silence = silenceMs === undefined ? undefined : setTimeout(stall, silenceMs);
  const stopListening = onAbort(signal, () => stop(signal.reason));

  child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
    silence?.refresh();
    stdout += chunk;
    try {
      if (stdout.length > maxOutputLength) throw new ProcessFailed(program, 1, "it printed too much");
      if (!records) return;
      const complete = stdout.split(records.separator);
      stdout = complete.pop() ?? "";
      for (const record of complete) records.each(record);
    } catch (error) {
      stop(error);
    }
  });
  child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
    silence?.refresh();
    stderr = (stderr + chunk).slice(-keptStderrLength);
  });
  // The exit code tells when a program did not take its input.
  child.stdin.on("error", () => {}).end(options.input);

  try {
    const exitCode = await new Promise<number | null>((resolve, reject) =>
      child.on("error", reject).on("close", resolve),
    );
    if (stopped) throw stopped.because;
    if (exitCode !== 0) throw new ProcessFailed(program, exitCode, stderr);
    return stdout;
  } finally {
    clearTimeout(silence);
    stopListening();
  }
}
