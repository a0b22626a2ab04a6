import type { Command } from "commander";
import type { Flags } from "./flags.ts";
import { oneLine, say } from "./output.ts";
import { optionsOf, type Place, placeAfter } from "./words.ts";

/** Cobra's directives, which are the last line of an answer. */
const directive = { files: 0, noSpace: 2, noFiles: 4 };

/** Answers kubectl, which gives the words after `kubectl env`. The last is the one being typed, and may be empty. */
export async function complete(program: Command, words: string[]): Promise<void> {
  const last = words.at(-1) ?? "";
  // The shell's script puts `--flag=` back in front of each answer.
  const [, flag, typed = last] = /^(--[^=]+)=(.*)$/s.exec(last) ?? [];
  const place = placeAfter(program, [...words.slice(0, -1), ...(flag ? [flag] : [])], flag !== undefined);
  const [candidates, then] = await candidatesAt(place, typed).catch((): Answer => [[], directive.noFiles]);
  say([...candidates.filter((each) => each.startsWith(typed)), `:${then}`].join("\n"));
}

type Answer = [candidates: string[], directive: number];

async function candidatesAt({ command, operands, option, flags, isPastDashes }: Place, typed: string): Promise<Answer> {
  const described = (word: string, description: string): string => `${word}\t${description}`;
  const lookUp = async (what: string): Promise<string[]> =>
    (await (await import("./names.ts")).namesOf(what, flags as Partial<Flags>)).map(oneLine);

  if (isPastDashes) return [[], directive.noFiles];
  if (option && ["kubeconfig", "dir"].includes(option.name())) return [[], directive.files];
  if (option) return [option.argChoices ?? (await lookUp(option.name())), directive.noFiles];
  if (typed.startsWith("-"))
    return [optionsOf(command).map(({ long = "", description }) => described(long, description)), directive.noFiles];
  if (!command.parent)
    return [command.commands.map((each) => described(each.name(), each.description())), directive.noFiles];

  if (command.name() === "cp") {
    const sides = typed === "" || /^[a-z0-9][-a-z0-9.]*$/.test(typed) ? await lookUp("name") : [];
    const matching = sides.filter((name) => name.startsWith(typed)).map((name) => `${name}:`);
    return [matching, matching.length > 0 ? directive.noSpace : directive.files];
  }
  const all = command.registeredArguments;
  const argument = all[operands.length] ?? all.find(({ variadic }) => variadic);
  const names = argument ? await lookUp(argument.name()) : [];
  return [names.filter((name) => !operands.includes(name)), directive.noFiles];
}
