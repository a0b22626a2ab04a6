import { expect, test } from "vitest";
import { instanceNameFor } from "../../crds/names.ts";
import { api, eventually, example, kinds, newNamespace, nothing } from "./harness.ts";
import { operatorKiller, withoutOperator } from "./operator-control.ts";
import { troubledRepository } from "./slow-git.ts";

const claimNamed = (namespace, name) => ({
  metadata: { namespace, name },
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } },
});

test("applied while the operator is stopped, it is in progress; a claim that has our name is left alone", async (context) => {
  const space = await newNamespace(context);
  const [environment, squatter] = await withoutOperator(async () => {
    const created = await space.create("work");
    const { metadata, status } = await created.get();
    // kstatus reads an observedGeneration that is present and behind as in progress.
    expect([metadata.generation, status]).toEqual([1, { observedGeneration: -1 }]);
    return [created, await api.create(kinds.claims, claimNamed(space.namespace, instanceNameFor(metadata)))];
  });
  expect(await environment.failure()).toMatchObject({
    reason: "NameConflict",
    message: expect.stringContaining(squatter.metadata.name),
  });
  await environment.delete();
  const [claim] = await space.list(kinds.claims);
  expect([claim.metadata.uid, claim.metadata.deletionTimestamp, claim.metadata.labels]).toEqual([
    squatter.metadata.uid,
    undefined,
    undefined,
  ]);
});

test("killing the operator during provisioning and during destroy leaves one claim and pod each, and then none", async (context) => {
  const space = await newNamespace(context);
  const [kill, repository] = await Promise.all([operatorKiller(context), troubledRepository("stall")]);
  const gate = (name) =>
    `echo >>~/${name}s; echo started; until [ -e ~/${name}-may-end ]; do sleep 0.3; done; echo ended`;
  const inSetup = await space.create("in-setup", {
    ...example,
    setup: { run: gate("setup") },
    teardown: { run: gate("teardown") },
  });
  const inClone = await space.create("in-clone", repository.spec);
  const late = await space.create("late", { setup: { run: "sleep 600" }, lifetime: { provisionTimeout: "1h" } });
  const inPod = async (script) => space.exec(await inSetup.instanceName(), "sh", "-c", script);
  await Promise.all([
    inSetup.until(({ steps }) => steps?.at(-1).output?.[0] === "started"),
    inClone.inStep("source"),
    late.inStep("setup"),
  ]);
  const sinceOf = async () => (await space.instances()).find(({ spec }) => spec.owner.name === "late").spec.life.since;
  const deadlineStart = await sinceOf();
  const justBorn = await space.create("just-born", example);
  await kill();

  await Promise.all([inPod("touch ~/setup-may-end"), repository.release()]);
  const all = [inSetup, inClone, justBorn];
  await Promise.all(all.map((environment) => environment.ready()));
  expect(await space.count()).toEqual({ pods: 4, claims: 4, instances: 4 });
  expect(await inSetup.sh("wc -l <~/setups")).toBe("1");
  expect((await inSetup.plugin("logs")).stdout).toContain("started\nended\n");
  expect(await sinceOf()).toBe(deadlineStart);

  await inSetup.startDelete();
  await inSetup.inStep("teardown");
  await eventually(() => inPod("cat ~/teardowns"));
  await Promise.all([inClone, justBorn, late].map((environment) => environment.startDelete()));
  await kill();
  await inSetup.until(({ steps }) => steps?.at(-1).output?.[0] === "started");
  expect(await inPod("wc -l <~/teardowns; touch ~/teardown-may-end")).toBe("1");
  await Promise.all([...all, late].map((environment) => environment.gone()));
  expect([await space.count(), await space.list(kinds.environments)]).toEqual([nothing, []]);
});
