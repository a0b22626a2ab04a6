import { spawn } from "node:child_process";
import { once } from "node:events";
import { eventually } from "../eventually.ts";

export type Command = readonly [program: string, ...args: string[]];

export interface RunOptions {
  readonly cwd?: string;
  /** Added to this process's environment. */
  readonly env?: Readonly<Record<string, string>>;
  readonly input?: string | Buffer;
}

/** Resolves to the command's trimmed standard output; rejects with the end of all that it printed. */
export async function run([program, ...args]: Command, { cwd, env, input }: RunOptions = {}): Promise<string> {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  let stdout = "";
  let transcript = "";
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    stdout += text;
    transcript += text;
  });
  child.stderr.setEncoding("utf8").on("data", (text: string) => (transcript += text));
  // A command that exits without reading its input is judged by its exit code.
  child.stdin.on("error", () => {}).end(input);
  const [code, signal] = await once(child, "close");
  if (code !== 0) {
    throw new Error(`${[program, ...args].join(" ")} ended with ${code ?? signal}:\n${lastLines(transcript)}`);
  }
  return stdout.trim();
}

export function applyManifests(input: string, env: RunOptions["env"] = {}): Promise<string> {
  return run(["kubectl", "apply", "--server-side", "--force-conflicts", "--filename=-"], { env, input });
}

/** Waits until these CRDs, or else all, are served. `kubectl wait` fails on one whose conditions are still null. */
export function established(...names: string[]): Promise<void> {
  return establishedOn({}, names);
}

export function establishedOn(env: RunOptions["env"], names: string[] = []): Promise<void> {
  const wait = ["kubectl", "wait", "--for=condition=Established", "--timeout=10s", "crd"] as const;
  return waitUntil(`the CRDs ${names.join(", ")} are established`, () =>
    succeeds([...wait, ...(names.length > 0 ? names : ["--all"])], { env }),
  );
}

/** Feeds one command's output to another. */
export async function pipe(source: Command, sink: Command): Promise<void> {
  const script = `"\${@:1:${source.length}}" | "\${@:${source.length + 1}}"`;
  await run(["bash", "-o", "pipefail", "-c", script, "bash", ...source, ...sink]);
}

export function succeeds(command: Command, options?: RunOptions): Promise<boolean> {
  return run(command, options).then(
    () => true,
    () => false,
  );
}

/** Runs a command on this process's terminal and resolves to its exit code. */
export async function runVisibly([program, ...args]: Command, { cwd, env }: RunOptions = {}): Promise<number> {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: "inherit" });
  const [code] = await once(child, "close");
  return code ?? 1;
}

export function lastLines(text: string): string {
  return text.trimEnd().split("\n").slice(-30).join("\n");
}

export function waitUntil(what: string, check: () => Promise<boolean> | boolean): Promise<void> {
  const timeoutSeconds = 300;
  return eventually(async () => {
    if (!(await check())) throw new Error(`Waited ${timeoutSeconds} s until ${what}, in vain`);
  }, timeoutSeconds * 1000);
}

/** Runs `work` and reports on standard error how long it took. */
export async function step<T>(done: string, work: () => Promise<T>): Promise<T> {
  const start = performance.now();
  const result = await work();
  console.error(`  ${done} (${((performance.now() - start) / 1000).toFixed(1)} s)`);
  return result;
}
