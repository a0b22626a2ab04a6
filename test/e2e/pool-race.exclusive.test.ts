import { Transform } from "node:stream";
import { pino } from "pino";
import { test } from "vitest";
import { readyCondition } from "../../crds/ready.ts";
import { ConfinedApi } from "../../kube/confined-api.ts";
import { Connection } from "../../kube/connection.ts";
import { startOperator } from "../../operator/operator.ts";
import { readSettings } from "../../operator/settings.ts";
import { operator } from "../cluster/operator.ts";
import { eventually, kinds, newNamespace } from "./harness.ts";
import { withoutOperator } from "./operator-control.ts";
import { newTemplate } from "./pools.ts";

const lagMs = 1000;

/** The operator in this process. Its watch of instances lags. It dies after `lastClaim` claims, and the rest land unanswered. */
async function troubledOperator(namespace, lastClaim = Infinity) {
  const connection = Connection.load();
  const [stream, request] = [connection.stream.bind(connection), connection.request.bind(connection)];
  const died = Promise.withResolvers();
  let claims = 0;
  connection.stream = async (path, signal) => {
    const response = await stream(path, signal);
    if (!path.includes("environmentinstances")) return response;
    const late = new Transform({
      transform(chunk, _, done) {
        setTimeout(() => late.push(chunk), lagMs);
        done();
      },
      flush: (done) => setTimeout(done, lagMs),
    });
    return response.on("error", (error) => late.destroy(error)).pipe(late);
  };
  connection.request = async (asked) => {
    const isClaim = asked.method === "PUT" && asked.body.spec.life?.unheld;
    if (!isClaim && claims > lastClaim) throw new Error("dead");
    const reply = await request(asked);
    if (isClaim && ++claims === 10) died.resolve();
    if (claims > lastClaim) throw new Error("dead");
    return reply;
  };
  const settings = readSettings({
    ENVOP_NAMESPACE: operator.namespace,
    ENVOP_WORKSPACE_IMAGE: process.env.WORKSPACE_IMAGE,
    ENVOP_CACHE_URL: "https://127.0.0.1:1",
  });
  const running = await startOperator(
    new ConfinedApi(connection, [namespace], operator.namespace),
    settings,
    pino({ level: "silent" }),
  );
  return { stop: () => running.stop(), died: died.promise };
}

test("fifty claims on a pool of ten, with a lagging watch and a restart, are one to one (case 28)", async (context) => {
  const { expect } = context;
  const space = await newNamespace(context);
  const pool = await newTemplate(space, { warm: 10 });
  await pool.full();
  const spares = (await pool.spares()).map(({ metadata }) => metadata.name);
  // The forty then start as far as the quota, which spares this machine forty pods.
  await space.kubectl("create", "quota", "no-more", "--hard=persistentvolumeclaims=0");

  const names = Array.from({ length: 50 }, (_, index) => `claim-${index}`);
  await withoutOperator(async () => {
    await Promise.all(names.map((name) => space.create(name, { templateName: "pool", branch: name })));
    const first = await troubledOperator(space.namespace, 4);
    await first.died;
    await first.stop();
    const second = await troubledOperator(space.namespace);
    try {
      await eventually(async () => {
        const reasons = (await space.list(kinds.environments)).map(({ status }) => readyCondition(status)?.reason);
        const count = (reason) => reasons.filter((each) => each === reason).length;
        expect([count("Ready"), count("QuotaExceeded")]).toEqual([10, 40]);
      });
    } finally {
      await second.stop();
    }
  });

  const owned = (await space.instances()).filter(({ spec }) => !spec.spare);
  expect(owned.map(({ spec }) => spec.owner.name).sort()).toEqual(names.toSorted());
  const warm = owned.filter(({ spec }) => spec.claimedAt);
  expect(warm.map(({ metadata }) => metadata.name).sort()).toEqual(spares.sort());
  for (const { metadata, spec } of warm) {
    const { status } = await space.environment(spec.owner.name).get();
    expect(status.handle.persisted.podName).toBe(metadata.name);
    expect(await space.exec(metadata.name, "git", "-C", "repo", "branch", "--show-current")).toBe(spec.owner.name);
  }
});
