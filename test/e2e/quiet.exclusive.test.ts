import { expect, test } from "vitest";
import { loadPretendProvider, pretend } from "../pretend/module.ts";
import { api, eventually, example, kinds, newNamespace, nothing, sleep } from "./harness.ts";
import { operatorLog, writesSoFar } from "./operator-control.ts";
import { demoHost, tracesOf } from "./ssh-hosts.ts";

const ours = ["environments", "environmentinstances"];

/** Namespaces of earlier tests go on being deleted, and their writes would be counted. */
const earlierTestsAreGone = () =>
  eventually(async () => {
    const isLeaving = ({ metadata }) => metadata.deletionTimestamp && metadata.name;
    expect((await api.list(kinds.namespaces)).items.map(isLeaving).filter(Boolean)).toEqual([]);
  });

const onMachines = [
  ...Array(3).fill(example),
  ...Array(5).fill({ ...demoHost(), ...example }),
  ...Array(2).fill({ ...demoHost(), setup: { run: "false" } }),
];
/** With no machines, to spare the processors. */
const theRest = [...Array(192).fill(pretend), ...Array(18).fill({ provider: { plugin: { name: "absent" } } })];

test("10,000 lines of setup output cause a few writes, and are all in the transcript", async (context) => {
  const space = await newNamespace(context);
  await earlierTestsAreGone();
  const before = await writesSoFar(ours);
  const run =
    'for batch in $(seq 0 99); do seq $((batch * 100 + 1)) $((batch * 100 + 100)) | sed "s/^/line /"; sleep 0.05; done';
  const environment = await space.ready("loud", { setup: { run } });
  expect((await writesSoFar(ours)) - before).toBeLessThan(20);
  const lines = (await environment.plugin("logs")).stdout.split("\n").filter((line) => line.startsWith("line "));
  expect(lines).toEqual(Array.from({ length: 10_000 }, (_, index) => `line ${index + 1}`));
});

test(
  "200 ready and 20 failed environments at rest cause no writes, and all go",
  { timeout: 1_200_000 },
  async (context) => {
    const space = await newNamespace(context);
    await using cleanups = new AsyncDisposableStack();
    await earlierTestsAreGone();
    await loadPretendProvider(api, cleanups);
    // That was a rolling upgrade, so all that follows runs on caches that began as a standby's.
    await eventually(async () => expect(await operatorLog()).toContain('"handedOver":true'));
    // The API server counts writes by kind only, and the cluster writes ConfigMaps of its own.
    const transcripts = async () =>
      (await space.list(kinds.configMaps)).map(({ metadata }) => metadata.resourceVersion);
    const tally = async () => [await writesSoFar(ours), (await space.events()).length, await transcripts()];

    async function restWith(prefix, specs, { ready, failed, restMs }) {
      for (const [n, spec] of specs.entries()) await space.create(`${prefix}-${n}`, spec);
      await eventually(async () => {
        await sleep(1000);
        const { Ready, Failed } = Object.groupBy(await space.list(kinds.environments), ({ status }) => status.phase);
        expect([Ready.length, Failed.length]).toEqual([ready, failed]);
      }, 600_000);
      const stages = async () => new Set((await space.instances()).map(({ spec }) => spec.life.stage));
      await eventually(async () => expect(await stages()).toEqual(new Set(["Running", "Stopped"])));
      // Events come a little after the status that they tell of.
      await eventually(async () => expect(await tally()).toEqual(await sleep(2500).then(tally)), 60_000);
      const before = await tally();
      await sleep(restMs);
      expect(await tally()).toEqual(before);
    }
    // The monitor visits one machine a second, so among hundreds it would not come to these.
    await restWith("many-real", onMachines, { ready: 8, failed: 2, restMs: 12_000 });
    await restWith("many", theRest, { ready: 200, failed: 20, restMs: 8000 });
    await space.comesTo({ pods: 3, claims: 3, instances: 220 });

    for (const { metadata } of await space.list(kinds.environments)) await api.delete(kinds.environments, metadata);
    await eventually(async () => {
      await sleep(1000);
      expect(await space.list(kinds.environments)).toEqual([]);
    }, 480_000);
    expect([await space.count(), await tracesOf("many-")]).toEqual([nothing, ""]);
  },
);
