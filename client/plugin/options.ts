import { type Command, InvalidArgumentError, Option } from "commander";
import { durationPattern } from "../../base/time.ts";

// Options that several commands share. Each takes a command and gives it back.

const mostAtOnce = 200;

function duration(text: string): string {
  if (!durationPattern.test(text)) throw new InvalidArgumentError("It takes a duration such as 90s, 1h30m or 7d.");
  return text;
}

function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It takes a whole number from ${least} to ${most}.`);
  };
}

/** An empty selector matches everything, and is what an unset shell variable gives. */
export function notEmpty(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It cannot be empty.");
  return text;
}

function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function withOutput(command: Command, ...formats: string[]): Command {
  return command.addOption(new Option("-o, --output <format>", "the output format").choices(formats));
}

export function withSelector(command: Command): Command {
  return command.option("-l, --selector <labels>", "choose by labels, such as task=fix-412", notEmpty);
}

export function withTimeout(command: Command, byDefault = "30m"): Command {
  return command.option("--timeout <duration>", "give up waiting after this long", duration, byDefault);
}

export function withWaiting(command: Command): Command {
  return withTimeout(command).option("--no-wait", "return as soon as the request is stored");
}

export const dryRuns = ["client", "server", "none"];

export function withDryRun(command: Command): Command {
  const description = "change nothing; with =server, the API server checks it";
  return command.addOption(new Option("--dry-run [where]", description).choices(dryRuns));
}

export function withOperatorNamespace(command: Command): Command {
  return command.option("--operator-namespace <name>", "where the operator is installed", "envop-system");
}

export function withGitSource(command: Command): Command {
  return command
    .optionsGroup("Source:")
    .option("-t, --template <name>", "start from this EnvironmentTemplate", notEmpty)
    .option("--ref <ref>", "a branch, tag or commit (default: the remote's default branch)")
    .option("--secret <name>", "a Secret with the repository's credentials")
    .option("--depth <commits>", "keep only this much history", wholeNumber(1, 2 ** 31 - 1));
}

/** What create and fork share. */
export function withNewEnvironment(command: Command): Command {
  command
    .optionsGroup("Environment:")
    .option("-b, --branch <name>", "the branch to work on; --count adds -1, -2 and so on")
    .option("--provider <name>", "repoCopy, sshHost, gpuVm or another of kubectl env providers")
    .option("--backend <name>", "the EnvironmentBackend of an SSH host or a VM")
    .option("--image <name>", "the container image, or the back end's VM image")
    .option("--gpus <number>", "a VM with this many GPUs", wholeNumber(0, 64))
    .option("-e, --env <NAME=VALUE>", "a variable; may be repeated", repeated)
    .option("--setup <script>", "run this once in the root")
    .option("--ttl <duration>", "retire it this long after it is Ready", duration)
    .option("--idle-timeout <duration>", "suspend it after this long unused", duration)
    .option("--set <PATH=VALUE>", "any field of the spec, such as start.run='npm start'; may be repeated", repeated)
    .option("-l, --labels <KEY=VALUE,...>", "labels, by which other commands choose it", repeated)
    .optionsGroup("Options:")
    .option("--count <number>", "make this many, named NAME-1, NAME-2 and so on", wholeNumber(1, mostAtOnce));
  return withWaiting(withDryRun(withOutput(command, "json", "yaml", "name")));
}

export function withExclude(command: Command): Command {
  return command.option("--exclude <pattern>", "leave out untracked files that match; may be repeated", repeated);
}
