import { on, EventEmitter } from "node:events";
import { gunzipSync } from "node:zlib";
import { truncate } from "../base/text.ts";
import type { Step } from "../crds/environment-status.ts";
import type { Environment } from "../crds/environment.ts";
import { transcriptNameFor } from "../crds/names.ts";
import type { Metadata } from "../crds/object.ts";
import type { Api } from "../kube/api.ts";
import { configMaps } from "../kube/resources.ts";
import { unlessStopped } from "./progress.ts";
import { isSettled } from "./status.ts";
import type { Tracked } from "./tracked.ts";

const gap = "[more lines came than status holds; the stored transcript has them all]";

/** One text for each job that has ended, by a key that sorts by time. */
async function storedParts(api: Api, owner: Metadata): Promise<Map<string, string>> {
  const stored = await api.get(configMaps, { namespace: owner.namespace, name: transcriptNameFor(owner) });
  const unpack = (part: string): string =>
    gunzipSync(Buffer.from(part, "base64"), { maxOutputLength: 2 ** 25 }).toString();
  return new Map(Object.entries(stored?.binaryData ?? {}).map(([key, part]) => [key, unpack(part)]));
}

export async function storedTranscript(api: Api, owner: Metadata): Promise<string | undefined> {
  const parts = await storedParts(api, owner);
  return parts.size > 0 ? [...parts.values()].join("") : undefined;
}

/** A job's transcript is stored when the job ends. Until then, there are only the last lines of each step in status. */
export async function* followTranscript(tracked: Tracked, signal?: AbortSignal): AsyncGenerator<string> {
  const first = await unlessStopped(() => tracked.get(), signal);
  const stored = (): Promise<Map<string, string>> =>
    unlessStopped(() => storedParts(tracked.api, first.metadata), signal);
  const earlier = await stored();
  yield* earlier.values();
  if (isSettled(first)) return;

  const live = new LiveLines([...earlier.values()].at(-1));
  const over = new AbortController();
  const stop = signal ? AbortSignal.any([signal, over.signal]) : over.signal;
  const news = new EventEmitter();
  const texts = on(news, "text", { close: ["end"] }) as AsyncIterable<[string]>;
  const see = (environment: Environment): boolean => {
    if (isSettled(environment)) return true;
    const lines = live.add(environment.status?.steps ?? []);
    if (lines.length > 0) news.emit("text", `${lines.join("\n")}\n`);
    return false;
  };
  const watching = tracked.until(see, stop).finally(() => news.emit("end"));
  watching.catch(() => {});
  try {
    for await (const [text] of texts) yield text;
    await watching;
  } finally {
    over.abort();
  }
  const added = [...(await stored())].filter(([key]) => !earlier.has(key));
  const rest = live.restOf(added.map(([, text]) => text).join(""));
  if (rest) yield rest;
}

/** Makes one run of lines out of status's moving windows. */
export class LiveLines {
  readonly #shown: string[] = [];
  readonly #steps = new Map<string, Step>();
  readonly #lastJob: string;

  constructor(lastJob = "") {
    this.#lastJob = lastJob;
  }

  add(steps: Step[]): string[] {
    // Until the new job has a step, status still has those of the one before.
    const isOld = ({ text, state }: Step): boolean => state !== "Running" && this.#lastJob.includes(`==> ${text}\n`);
    if (this.#steps.size === 0 && steps.every(isOld)) return [];
    const lines = steps.flatMap((step) => {
      const { text, output: before = [] } = this.#steps.get(step.key) ?? {};
      const { output = before } = step;
      this.#steps.set(step.key, { ...step, output });
      const overlap = overlapOf(before, output);
      const hasGap = overlap === 0 && output.length >= 20;
      return [...(text === step.text ? [] : [`==> ${step.text}`]), ...(hasGap ? [gap] : []), ...output.slice(overlap)];
    });
    this.#shown.push(...lines.filter((line) => line !== gap));
    return lines;
  }

  /** What follows, in the whole text, the last line that was shown. */
  restOf(whole: string): string {
    const lines = whole.split("\n");
    let next = 0;
    for (const shown of this.#shown) {
      let at = next;
      while (at < lines.length && truncate(lines[at]!, shown.length) !== shown) at++;
      if (at < lines.length) next = at + 1;
    }
    return lines.slice(next).join("\n");
  }
}

/** How many lines at the start of `after` are those at the end of `before`. */
function overlapOf(before: string[], after: string[]): number {
  let count = Math.min(before.length, after.length);
  while (count > 0 && !before.slice(-count).every((line, at) => line === after[at])) count--;
  return count;
}
