import { expect, test } from "vitest";
import { pathOf } from "../../kube/resources.ts";
import { loadPretendProvider, pretend } from "../pretend/module.ts";
import { api, eventually, example, kinds, newNamespace, nothing, sleep } from "./harness.ts";
import { writesSoFar } from "./operator-control.ts";
import { demoHost, tracesOf } from "./ssh-hosts.ts";

const ours = ["environments", "environmentinstances"];

/** Namespaces of earlier tests go on being deleted, and their writes would be counted. */
const earlierTestsAreGone = () =>
  eventually(async () => {
    const isLeaving = ({ metadata }) => metadata.deletionTimestamp && metadata.name;
    expect((await api.list(kinds.namespaces)).items.map(isLeaving).filter(Boolean)).toEqual([]);
  });

/** The 20 that fail are on an SSH host. Of the others, 3 are checkouts in pods, 12 are on that host, and the rest pretend. */
function specOf(n) {
  if (n >= 200) return { ...demoHost(), setup: { run: "false" } };
  return n < 15 ? { ...(n >= 3 && demoHost()), ...example, branch: `agent/${n}` } : pretend;
}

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
    const phases = async () => Object.groupBy(await space.list(kinds.environments), ({ status }) => status.phase);
    await using cleanups = new AsyncDisposableStack();
    await loadPretendProvider(api, cleanups);
    const numbers = [...Array(220).keys()];
    // The monitor visits them in this order, so the real machines have their turn while the writes are counted.
    await Promise.all(numbers.slice(0, 15).map((n) => space.ready(`many-${n}`, specOf(n))));
    await Promise.all(numbers.slice(15).map((n) => space.create(`many-${n}`, specOf(n))));
    await eventually(async () => {
      await sleep(2000);
      const { Ready = [], Failed = [] } = await phases();
      expect([Ready.length, Failed.length]).toEqual([200, 20]);
    }, 600_000);
    await space.comesTo({ pods: 3, claims: 3, instances: 220 });

    const stages = async () => new Set((await space.instances()).map(({ spec }) => spec.life.stage));
    await eventually(async () => expect(await stages()).toEqual(new Set(["Running", "Stopped"])));

    await Promise.all([earlierTestsAreGone(), sleep(5000)]);
    // The API server counts writes by kind only, and the cluster writes ConfigMaps of its own.
    const transcripts = async () =>
      (await space.list(kinds.configMaps)).map(({ metadata }) => metadata.resourceVersion);
    const tally = async () => [await writesSoFar(ours), (await space.events()).length, await transcripts()];
    const before = await tally();
    await sleep(20_000);
    expect(await tally()).toEqual(before);

    await api.connection.request({
      method: "DELETE",
      path: pathOf(kinds.environments, { namespace: space.namespace }),
    });
    await eventually(async () => {
      await sleep(2000);
      expect(await space.list(kinds.environments)).toEqual([]);
    }, 480_000);
    expect([await space.count(), await tracesOf("many-")]).toEqual([nothing, ""]);
  },
);
