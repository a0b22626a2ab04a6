import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import * as options from "./options.ts";

/** Gets the command's arguments and then its flags. A number is the exit code. */
type Handler = (...values: never[]) => Promise<number | void>;

const requests = {
  suspend: "release compute and keep the files",
  resume: "start a suspended or a retiring one",
  retire: "destroy after the grace, keeping unsaved work",
  retry: "provision a Failed environment again",
  abandon: "give up on a machine that does not answer",
} as const;

const firstSteps = `
Start with:
  kubectl env create fix-412 https://git.example.com/app.git --branch fix-412
  kubectl env shell fix-412
  kubectl env diff fix-412
  kubectl env delete fix-412`;

export function newProgram(): Command {
  const program = new Command("kubectl env")
    .description("Work with Environments: private places for a coding agent or a person to work.")
    .option("-n, --namespace <name>", "the namespace", options.notEmpty)
    .option("--context <name>", "the kubeconfig context", options.notEmpty)
    .option("--kubeconfig <file>", "the kubeconfig file", options.notEmpty)
    .version(manifest.version, "--version", "print the version")
    .configureHelp({
      showGlobalOptions: true,
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace(/\[options\] ?/, "")}`.trim(),
    })
    .addHelpText("after", firstSteps)
    .showHelpAfterError("(see kubectl env --help)");

  /** A command loads its code only when it runs, so that each starts quickly. */
  function command(usage: string, description: string, load: () => Promise<Handler>, ...examples: string[]): Command {
    const self = program.command(usage).description(description);
    if (examples.length > 0)
      self.addHelpText(
        "after",
        `\nExamples:${examples.map((each) => `\n  kubectl env ${self.name()} ${each}`).join("")}`,
      );
    return self.showHelpAfterError(`(see kubectl env ${self.name()} --help)`).action(async () => {
      const code = await (await load())(...([...self.processedArgs, self.optsWithGlobals()] as never[]));
      process.exitCode ??= code ?? 0;
    });
  }

  program.commandsGroup("Make:");
  const create = command(
    "create [new-name] [url]",
    "make one from a git URL, a template or nothing",
    async () => (await import("./create.ts")).create,
    "fix-412 https://git.example.com/app.git --secret git --branch fix-412",
    "try --template app --count 8 --labels task=flaky --ttl 2h",
    "https://git.example.com/app.git --provider sshHost --dry-run -o yaml",
  );
  options.withNewEnvironment(options.withGitSource(create));
  const fork = command(
    "fork <name> [new-name]",
    "copy an environment, uncommitted work included",
    async () => (await import("./create.ts")).fork,
    "fix-412 try --count 4 --labels task=fix-412",
  );
  options.withNewEnvironment(options.withExclude(fork));

  program.commandsGroup("Look:");
  const list = command("list [names...]", "list environments", async () => (await import("./list.ts")).list)
    .aliases(["ls", "get"])
    .option("-A, --all-namespaces", "in every namespace")
    .option("--no-headers", "leave out the table's first line");
  options.withOutput(options.withSelector(list), "json", "yaml", "name", "wide");
  command(
    "describe <name>",
    "show one in detail, with its events",
    async () => (await import("./describe.ts")).describe,
  );
  command(
    "logs <name>",
    "print what provisioning and teardown printed",
    async () => (await import("./logs.ts")).logs,
    "fix-412 -f",
    "template/app",
  ).option("-f, --follow", "go on until the operator has finished");
  options.withTimeout(
    options.withSelector(
      command("wait [names...]", "show the steps until it is Ready", async () => (await import("./requests.ts")).wait),
    ),
  );

  program.commandsGroup("Work:");
  command(
    "exec <name> <command...>",
    "run a command in the root",
    async () => (await import("./exec.ts")).exec,
    "fix-412 -- git status --short",
    "fix-412 -- sh -c 'npm ci && npm test'",
  )
    .usage("[options] <name> -- <command...>")
    .option("-i, --stdin", "accepted as in kubectl exec; standard input is always passed")
    .option("-t, --tty", "run it on a terminal, as shell does")
    .showHelpAfterError("(put -- before the command: kubectl env exec NAME -- ls -l)");
  command(
    "shell <name> [command...]",
    "open a shell, or run a command, on a terminal",
    async () => (await import("./shell.ts")).shell,
    "fix-412",
    "fix-412 -- git add -p",
  ).usage("[options] <name> [-- <command...>]");
  command(
    "cp <from> <to>",
    "copy files in or out, as NAME:PATH",
    async () => (await import("./cp.ts")).cp,
    "notes.md fix-412:docs/",
    "fix-412:coverage .",
  );
  command(
    "port-forward <name> <ports...>",
    "reach its ports from this machine",
    async () => (await import("./port-forward.ts")).portForward,
    "fix-412 3000",
    "fix-412 8080:3000 :9229",
  ).option("--address <address>", "where to listen", options.notEmpty, "127.0.0.1");
  const diff = command(
    "diff [names...]",
    "print all that has changed, as a patch",
    async () => (await import("./diff.ts")).diff,
    "fix-412 | git apply",
    "-l task=fix-412 --dir patches",
  );
  options
    .withSelector(diff)
    .option("-d, --dir <folder>", "write NAME.patch there for each", options.notEmpty)
    .option("--base <commit>", "compare with this (default: the commit that it began at)", options.notEmpty)
    .option("--stat", "only the lines added and removed in each file");
  command("mcp", "run an MCP server for a coding agent", async () => (await import("./mcp.ts")).mcp);

  program.commandsGroup("Life:");
  for (const verb of Object.keys(requests) as (keyof typeof requests)[]) {
    const load = async (): Promise<Handler> => (await import("./requests.ts")).asking(verb);
    options.withWaiting(options.withSelector(command(`${verb} [names...]`, requests[verb], load)));
  }
  const extend = command(
    "extend <name> <by>",
    "put off the end of the TTL",
    async () => (await import("./requests.ts")).extend,
    "fix-412 2h",
    "fix-412 2030-01-31T12:00:00Z",
  );
  options.withWaiting(extend);
  const remove = command(
    "delete [names...]",
    "destroy now, and say what work was kept",
    async () => (await import("./delete.ts")).remove,
    "fix-412",
    "-l task=fix-412 --discard",
  )
    .option("--all", "every one in the namespace")
    .option("--discard", "throw unsaved work away, too")
    .option("--ignore-not-found", "a name that is not there is no error");
  options.withWaiting(options.withDryRun(options.withOutput(options.withSelector(remove), "name")));

  program.commandsGroup("Cluster:");
  const providers = command(
    "providers [provider]",
    "list the kinds of machine, or one's options",
    async () => (await import("./providers.ts")).providers,
  );
  options.withOperatorNamespace(options.withOutput(providers, "json", "yaml", "name"));
  const doctor = command(
    "doctor",
    "check the installation and your permissions",
    async () => (await import("./doctor.ts")).doctor,
  );
  options.withOperatorNamespace(options.withOutput(doctor, "json", "yaml"));
  const orphans = command(
    "orphans",
    "list what the operator made and nobody owns",
    async () => (await import("./orphans.ts")).orphans,
  ).option("--delete <instance...>", "destroy these orphans, with their files");
  options.withTimeout(options.withOperatorNamespace(orphans), "10m");

  return program.commandsGroup("Help:").helpCommand("help [command]", "show a command's flags and examples");
}
