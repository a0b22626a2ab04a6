import type { Command, Option } from "commander";
import { dryRuns } from "./options.ts";

// The command line as it was typed, for what the parser cannot tell.

export interface Place {
  command: Command;
  operands: string[];
  /** The option whose value is being typed. */
  option?: Option | undefined;
  flags: Record<string, string>;
  isPastDashes: boolean;
}

export function optionsOf(command: Command): Option[] {
  return [...command.options, ...(command.parent?.options ?? [])];
}

/** How far `words` lead. With `hasEquals`, the last is an option whose value follows an equals sign. */
export function placeAfter(program: Command, words: string[], hasEquals = false): Place {
  const place: Place = { command: program, operands: [], flags: {}, isPastDashes: false };
  for (const [at, word] of words.entries()) {
    if (place.option) {
      place.flags[place.option.attributeName()] = word;
      place.option = undefined;
    } else if (word === "--") {
      return { ...place, isPastDashes: true };
    } else if (word.startsWith("-")) {
      const [, name, value] = /^(--[^=]*|-.?)=?(.*)$/s.exec(word) ?? [];
      const option = optionsOf(place.command).find(({ long, short }) => long === name || short === name);
      if (option && value) place.flags[option.attributeName()] = value;
      else if (option?.required || (hasEquals && at === words.length - 1)) place.option = option;
    } else {
      const named = place.command.commands.find((each) => [each.name(), ...each.aliases()].includes(word));
      if (named) place.command = named;
      else place.operands.push(word);
    }
  }
  return place;
}

/** As in kubectl, a bare --dry-run does not take the name that follows it for its value. */
export function withBareDryRunSpeltOut(words: string[]): string[] {
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  const isBare = (at: number): boolean =>
    at < end && words[at] === "--dry-run" && !dryRuns.includes(words[at + 1] ?? "");
  return words.map((word, at) => (isBare(at) ? "--dry-run=client" : word));
}

/**
 * Without a -- before the command, the parser would take its flags for ours: `rm -i x` would run with a word less, and
 * `df -h` or `node --version` would succeed without running.
 */
export function refuseUnmarkedCommand(program: Command, words: string[]): void {
  const lastFlag = words.includes("--") ? words.indexOf("--") : words.findLastIndex((word) => /^-\D/.test(word));
  const { command, operands } = placeAfter(program, words.slice(0, Math.max(lastFlag, 0)));
  if (operands.length > 1 && command.registeredArguments[1]?.name() === "command") {
    const example = `kubectl env ${command.name()} NAME -- ls -l`;
    throw new Error(`it is not clear which words are the command's; put -- before the command: ${example}`);
  }
}
