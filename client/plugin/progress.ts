import { styleText } from "node:util";
import type { Step } from "../../crds/environment-status.ts";
import type { Environment } from "../../crds/environment.ts";
import { delayOf, type Progress } from "../progress.ts";
import { isSettled } from "../status.ts";
import { harmless, oneLine } from "./output.ts";

const spinner = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const frameMs = 100;
const liveOutputLines = 5;

/** Shows what the operator is doing to one or more environments. */
interface Display {
  onProgress: (progress: Progress) => void;
  /** Must be called before anything else is written. */
  end: () => void;
}

interface Layout {
  count: number;
  /** False where the steps in status are those of an earlier job. A terminal then shows one passing line each. */
  hasSteps: boolean;
}

export function displayOn(stream: NodeJS.WriteStream, layout: Layout): Display {
  return stream.isTTY && process.env.TERM !== "dumb" ? board(stream, layout) : plainLines(stream, layout);
}

function plainLines(stream: NodeJS.WriteStream, { count }: Layout): Display {
  function onProgress({ environment, news }: Progress): void {
    const prefix = count > 1 ? `${environment.metadata.name}: ` : "  ";
    for (const line of news.flatMap((text) => harmless(text).split("\n"))) stream.write(`${prefix}${line}\n`);
  }
  return { onProgress, end() {} };
}

function board(stream: NodeJS.WriteStream, { count, hasSteps }: Layout): Display {
  const latest = new Map<string, Environment>();
  let height = 0;
  let frame = 0;
  let hasEnded = false;

  const dim = (text: string): string => styleText("dim", oneLine(text), { stream });
  function mark(state: Step["state"]): string {
    if (state === "Running") return hasEnded ? "·" : styleText("cyan", spinner.charAt(frame % 10), { stream });
    return state === "Done" ? styleText("green", "✓", { stream }) : styleText("red", "✗", { stream });
  }

  function stepsOf(environment: Environment): string[] {
    const lines = (environment.status?.steps ?? []).flatMap(({ text, state, output = [] }) => [
      `${mark(state)} ${oneLine(text)}`,
      ...(state === "Failed" ? output : output.slice(-liveOutputLines)).map((line) => `    ${dim(line)}`),
    ]);
    // A delay says what to do about it at its end, so it is folded and not cut.
    const delay = oneLine(delayOf(environment) ?? "").match(foldAt(stream.columns - 5)) ?? [];
    if (lines.length === 0 && !hasEnded) lines.push(`${mark("Running")} ${dim(activityOf(environment, false))}`);
    return [...lines, ...delay.map((line) => `    ${line}`)];
  }

  function lineOf(environment: Environment): string {
    const { metadata, status } = environment;
    const activity = delayOf(environment) ?? activityOf(environment, hasSteps);
    const state = status?.phase === "Failed" ? "Failed" : isSettled(environment) ? "Done" : "Running";
    return `${mark(state)} ${metadata.name}  ${dim(activity)}`;
  }

  function draw(): void {
    const shown = [...latest.values()];
    // The results take the place of the single lines.
    const all = count === 1 && hasSteps ? shown.flatMap(stepsOf) : hasEnded ? [] : shown.map(lineOf);
    // The cursor cannot go back above the top of the screen.
    const lines = hasEnded ? all : all.slice(-Math.max((stream.rows || 24) - 2, 1));
    const back = `\r${height > 0 ? `\x1b[${height}A` : ""}`;
    const text = lines.map((line) => `\x1b[2K${line}\n`).join("");
    // With wrapping off, a line takes one row however wide its characters are. The last frame is shown whole.
    stream.write(hasEnded ? `${back}\x1b[J${text}` : `${back}\x1b[?7l${text}\x1b[J\x1b[?7h`);
    height = lines.length;
  }

  const timer = setInterval(() => (frame++, draw()), frameMs).unref();
  return {
    onProgress: ({ environment }) => void latest.set(environment.metadata.name, environment),
    end() {
      if (hasEnded) return;
      hasEnded = true;
      clearInterval(timer);
      draw();
    },
  };
}

function activityOf(environment: Environment, hasSteps: boolean): string {
  const { steps, phase = "Waiting for the operator" } = environment.status ?? {};
  return steps?.findLast(({ state }) => state === "Running" || (hasSteps && state === "Failed"))?.text ?? phase;
}

function foldAt(width: number): RegExp {
  const most = width > 10 ? width : 75;
  return new RegExp(String.raw`\S.{0,${most - 1}}(?=\s|$)|\S{1,${most}}`, "gu");
}
