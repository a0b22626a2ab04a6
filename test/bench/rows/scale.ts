import { setTimeout as sleep } from "node:timers/promises";
import type { Environment } from "../../../crds/environment.ts";
import { environments, instances } from "../../../kube/resources.ts";
import { rolledOut, rollOperator, startKiller, whileStopped, writesSoFar } from "../../cluster/operator.ts";
import { inParallel } from "../parallel.ts";
import type { Rig } from "../rig.ts";
import { compared, limited, quantile, type Result, rounded, type Row } from "../row.ts";
import { pretend } from "../../pretend/module.ts";
import { vitals } from "../vitals.ts";
import { newName, type Space } from "../space.ts";
import type { Watched } from "../watched.ts";

/** All that the operator writes but its Lease. */
const written = ["environments", "environmentinstances", "environmenttemplates", "events", "configmaps", "secrets"];

const label = (count: number): string => count.toLocaleString("en");

/** Gives a row an operator whose memory no earlier row has used. */
async function freshOperator(rig: Rig, space: Space): Promise<Watched<Environment>> {
  await rig.loadPretendProvider();
  await rollOperator(rig.api);
  return space.watch(environments);
}

/** Makes an Environment, and starts to delete it once it is Ready. */
async function passThrough(space: Space, watch: Watched<Environment>): Promise<{ name: string; msToReady: number }> {
  const [name, start] = [newName("brief"), performance.now()];
  await watch.ready(name, space.create(environments, name, { spec: pretend }));
  const msToReady = performance.now() - start;
  await space.remove(environments, name);
  return { name, msToReady };
}

/** The longest wait for Ready among Environments that are made one after another, until just after `upset`. */
async function longestWait(
  rig: Rig,
  space: Space,
  watch: Watched<Environment>,
  upset: () => Promise<unknown>,
): Promise<number> {
  await space.settle();
  let [isOver, longest] = [false, 0];
  async function probe(): Promise<void> {
    for (let isLast = false; !isLast;) {
      isLast = isOver;
      longest = Math.max(longest, (await passThrough(space, watch)).msToReady);
      await sleep(50);
    }
  }
  await Promise.all([probe(), upset().finally(() => (isOver = true))]);
  await rolledOut(rig.api);
  return longest;
}

function growth(name: string, ours: number, baseline: number, baselineName: string, unit: Result["unit"]): Result {
  return { ...compared(name, { ours: [ours], baseline: [baseline] }, { against: baselineName, target: 1 }), unit };
}

const manyEnvironments: Row = {
  key: "scale-count",
  group: "scale",
  samples: 1,
  async *measure({ rig, space }) {
    const watch = await freshOperator(rig, space);
    const [few, many, restMs] = [rig.count(500, 20), rig.count(5000, 200), rig.count(20_000, 3000)];
    async function add(count: number): Promise<{ ms: number; writes: number; residentMb: number; peakMb: number }> {
      const names = Array.from({ length: count }, () => newName("many"));
      const ms = await space.timed(async (elapsed) => {
        const writes = inParallel(count, 32, (index) =>
          space.create(environments, names[index] ?? "", { spec: pretend }),
        );
        await Promise.all(names.map((name) => watch.ready(name, writes)));
        return elapsed();
      });
      await space.settle();
      const before = await writesSoFar(written);
      await sleep(restMs, undefined, { signal: space.signal });
      return { ms, writes: (await writesSoFar(written)) - before, ...(await vitals(rig.api)) };
    }

    await space.settle();
    const empty = (await vitals(rig.api)).residentMb;
    yield limited("Memory when empty", empty, 120, "MB");
    const first = await add(few);
    const all = await add(many - few);
    const tenTimes = `ten times that of ${label(few)}`;
    yield growth(`Time to ${label(many)} Ready`, first.ms + all.ms, first.ms * 10, tenTimes, "ms");
    yield growth(
      `Memory added by ${label(many)}`,
      all.residentMb - empty,
      (first.residentMb - empty) * 10,
      tenTimes,
      "MB",
    );
    const note = `peak ${rounded(all.peakMb)}; ${rounded(first.residentMb)} at ${label(few)}`;
    yield limited(`Memory at ${label(many)}`, all.residentMb, 300, "MB", note);
    yield limited(`Writes at rest at ${label(many)}`, all.writes, 0, "writes", `in ${restMs / 1000} s`);

    const name = newName("late");
    await whileStopped(rig.api, () => space.create(environments, name, { spec: pretend }));
    const scaledAt = performance.now();
    await watch.ready(name, Promise.resolve());
    const servedAt = performance.now();
    await rolledOut(rig.api);
    await space.settle();
    const { startedAt, residentMb } = await vitals(rig.api);
    const withPod = `${rounded(servedAt - scaledAt)} with the pod's start; then ${rounded(residentMb)} MB`;
    yield limited(`New claim after a restart at ${label(many)}`, servedAt - startedAt, 5000, "ms", withPod);

    const rolling = await longestWait(rig, space, watch, () => rollOperator(rig.api));
    yield limited(`Failover on a rolling upgrade at ${label(many)}`, rolling, 2000, "ms");
  },
};

const failover: Row = {
  key: "scale-failover",
  group: "scale",
  samples: 2,
  async *measure({ rig, space, samples }) {
    const watch = await freshOperator(rig, space);
    async function worstOf(name: string, limit: number, upset: () => Promise<unknown>): Promise<Result> {
      const waits = [];
      for (let sample = 0; sample < samples; sample++) waits.push(await longestWait(rig, space, watch, upset));
      return limited(name, Math.max(...waits), limit, "ms", `the worst of ${waits.map(rounded).join(", ")}`);
    }
    yield await worstOf("Failover on a rolling upgrade", 2000, () => rollOperator(rig.api));

    await using killer = await startKiller(rig.api);
    yield await worstOf("Failover after a kill", 20_000, () => killer.killLeader());
  },
};

const churn: Row = {
  key: "scale-churn",
  group: "scale",
  samples: 1,
  async *measure({ rig, space }) {
    const watch = await freshOperator(rig, space);
    const [count, readings] = [rig.count(10_000, 200), [] as number[]];
    for (let stretch = 0; stretch < 20; stretch++) {
      await inParallel(count / 20, 32, async () => watch.gone((await passThrough(space, watch)).name));
      readings.push((await vitals(rig.api)).residentMb);
    }
    const { items } = await rig.api.list(instances);
    if (items.length > 0) throw new Error(`${items.length} instances are left, so the lifecycles did not end`);
    // The heap finds its size in the first quarter.
    const [early, late] = [quantile(readings.slice(5, 10), 0.5), quantile(readings.slice(15), 0.5)];
    const result = growth(`Memory after ${label(count)} lifecycles`, late, early, "the second quarter of them", "MB");
    yield {
      ...result,
      target: 1.1,
      note: readings
        .filter((_, index) => index % 2)
        .map(Math.round)
        .join(" "),
    };
  },
};

export const scaleRows = [manyEnvironments, failover, churn];
