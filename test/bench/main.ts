// The benchmark. docs/benchmark.md has its method and its flags.
import { setMaxListeners } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { messageOf } from "../../base/errors.ts";
import { step } from "../cluster/run.ts";
import { chartOf } from "./chart.ts";
import { type Options, parseOptions } from "./options.ts";
import { Rig } from "./rig.ts";
import type { Result, Row } from "./row.ts";
import { coldRows } from "./rows/cold.ts";
import { commandRows } from "./rows/commands.ts";
import { lifeRows } from "./rows/life.ts";
import { scaleRows } from "./rows/scale.ts";
import { warmRows } from "./rows/warm.ts";
import { Space } from "./space.ts";
import { tableOf } from "./table.ts";

const rows = [...warmRows, ...coldRows, ...lifeRows, ...commandRows, ...scaleRows];

async function save(results: Result[], { json, chart }: Options): Promise<void> {
  if (json) await writeFile(json, `${JSON.stringify(results, undefined, 2)}\n`);
  if (chart) await writeFile(chart, chartOf(results));
}

async function* resultsOf(row: Row, rig: Rig): AsyncIterable<Result> {
  try {
    await using space = await Space.open(rig.api, rig.signal);
    yield* row.measure({ rig, space, samples: row.samples });
    if (space.busyStarts > 0) console.error(`  ${space.busyStarts} samples of ${row.key} began on a busy machine`);
  } catch (error) {
    console.error(error);
    const note = `failed: ${messageOf(error).split("\n")[0]?.slice(0, 120)}`;
    yield { name: row.key, ours: null, baseline: null, baselineName: "", ratio: null, target: null, unit: "ms", note };
  }
}

async function measure(options: Options, results: Result[]): Promise<void> {
  const interrupted = new AbortController();
  setMaxListeners(0, interrupted.signal);
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => interrupted.abort(new Error("interrupted")));
  await using rig = await Rig.start(options, interrupted.signal);
  for (const row of options.rows) {
    if (interrupted.signal.aborted) return;
    const known = results.length;
    await step(`Measured ${row.key}`, async () => {
      for await (const result of resultsOf(row, rig)) {
        results.push(result);
        await save(results, options);
      }
    });
    console.error(`${tableOf(results.slice(known))}\n`);
  }
}

/** A later file's row takes the place of an earlier one's of the same name. */
async function load(files: string[]): Promise<Result[]> {
  const lists = await Promise.all(
    files.map(async (file): Promise<Result[]> => JSON.parse(await readFile(file, "utf8"))),
  );
  const measured = lists.flat().filter(({ ours }) => ours !== null);
  return [...new Map(measured.map((result) => [result.name, result])).values()];
}

const results: Result[] = [];
try {
  const options = parseOptions(process.argv.slice(2), rows);
  results.push(...(await load(options.from)));
  // A path that cannot be written should fail now, and not after the wait.
  await save(results, options);
  if (options.from.length === 0) await measure(options, results);
  if (results.some(({ ours }) => ours === null)) process.exitCode = 1;
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
if (results.length > 0) console.log(tableOf(results));
