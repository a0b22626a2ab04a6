import { readFileSync } from "node:fs";
import { PassThrough, type Readable } from "node:stream";
import { scoped } from "../../base/abort.ts";
import { PermanentError, TransientError } from "../../base/errors.ts";
import type { Reason } from "../../base/reasons.ts";
import { printable, shellQuote } from "../../base/text.ts";
import type { Handle } from "../../crds/environment-status.ts";
import { tellsOfFullDisk } from "../host/file-error.ts";
import type { ExecOptions, ExecResult, Host } from "../host/host.ts";

export type Layout = Pick<Handle, "root" | "home" | "stateDirectory" | "runDirectory">;

/** Set by scripts/enter.sh to `<root>:<task>:`, and looked for by scripts/processes.sh. */
export const taskVariable = "ENVOP_TASK";

/** Shell functions from the named files in scripts/, or from a provider's own. */
export function script(...names: (string | URL)[]): string {
  const read = (name: string | URL): string =>
    readFileSync(typeof name === "string" ? new URL(`./scripts/${name}.sh`, import.meta.url) : name, "utf8");
  // The text travels in a URL, and comments would be a third of it.
  return `${["prelude", ...names]
    .map(read)
    .join("")
    .replace(/^ *(#.*\n| +)/gm, "")}"$@"`;
}

/** Input for `receive_files`, which writes them to the run directory. Secrets travel this way, never as arguments. */
export function filesInput(files: Record<string, string>): string {
  const puts = Object.entries(files).map(([name, content]) => `put ${shellQuote(name)} ${shellQuote(content)}\n`);
  return `{ :\n${puts.join("")}}`;
}

export function diskFull(): PermanentError {
  return new PermanentError("DiskFull", "the environment's disk is full; give it a larger one");
}

/** A root on a machine. */
export class Workspace {
  readonly host: Host;
  readonly layout: Layout;

  constructor(host: Host, layout: Layout) {
    this.host = host;
    this.layout = layout;
  }

  /** The command that calls a function of `source`. Values are arguments, so none is ever read as shell. */
  command(source: string, call: string[]): string[] {
    const { root, home, stateDirectory, runDirectory } = this.layout;
    return ["sh", "-c", source, "envop", root, home, stateDirectory, runDirectory, ...call];
  }

  /** Calls a function of `source`, and throws if it fails: with `reason`, unless it gives a better one. */
  async run(
    source: string,
    call: string[],
    options: ExecOptions,
    reason: Reason = "WorkspaceFailed",
  ): Promise<ExecResult> {
    return checked(await this.host.exec(this.command(source, call), options), call, reason);
  }

  /** Like `run`, while `consume` reads the output, which ends only if the call succeeds. If either fails, both stop. */
  async runInto(
    consume: (output: Readable, signal: AbortSignal) => Promise<unknown>,
    source: string,
    call: string[],
    signal: AbortSignal,
    reason?: Reason,
  ): Promise<void> {
    const output = new PassThrough();
    await scoped(signal, (both) => {
      const running = this.run(source, call, { signal: both, output }, reason).then(() => output.end());
      return Promise.all([running, consume(output, both)]);
    });
  }

  /** Like `run`, with the output of another command on this machine as input. The bytes never leave the machine. */
  async runPiped(feeder: string[], source: string, call: string[], signal: AbortSignal, reason: Reason): Promise<void> {
    const [left, right] = [feeder, this.command(source, call)].map((words) => words.map(shellQuote).join(" "));
    const result = await this.host.exec(["sh", "-c", `{ { ${left} || echo $? >&3; } | ${right}; } 3>&1`], { signal });
    checked({ ...result, code: Number(result.stdout) || result.code }, call, reason);
  }
}

function checked(result: ExecResult, call: string[], reason: Reason): ExecResult {
  if (result.code === 0) return result;
  const stderr = printable(result.stderr).trim();
  // GNU tar names no cause for a write that was cut short.
  if (tellsOfFullDisk(stderr) || /Wrote only \d+ of \d+ bytes/.test(stderr)) throw diskFull();
  const [, given, message] = /^envop-failure (\w+) ([^]*)/m.exec(stderr) ?? [];
  if (given && message) throw new PermanentError(given as Reason, message);
  const cause = `${call[0]?.replaceAll("_", " ")} ended with code ${result.code}: ${stderr.slice(-600)}`;
  // Above 128 it was killed, most likely along with the machine.
  throw result.code === 75 || result.code > 128
    ? new TransientError("Retrying", cause)
    : new PermanentError(reason, cause);
}
