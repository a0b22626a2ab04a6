import { expect, test } from "vitest";
import { api, eventually, kinds, kubectl, newNamespace, oneOfEach, removeByForce } from "./harness.ts";
import { operatorKiller, withoutOperator } from "./operator-control.ts";
import { showWork, theWork, workedIn } from "./unsaved-work.ts";

test("an Environment that vanishes is suspended and reported, and its backup finds the same volume", async (context) => {
  const space = await newNamespace(context);
  const environment = await workedIn(space);
  const { metadata, spec } = await environment.get();
  await withoutOperator(async () => {
    await api.patch(kinds.environments, metadata, { metadata: { finalizers: [] } });
    await environment.delete();
  });
  await space.comesTo({ ...oneOfEach, pods: 0 });
  await eventually(async () =>
    expect(await kubectl("-n", "default", "get", "events", "--field-selector=reason=Orphaned")).toContain(
      `${space.namespace}/work vanished`,
    ),
  );

  const backup = { annotations: metadata.annotations, finalizers: metadata.finalizers };
  await space.create("work", { ...spec, branch: "another" }, backup);
  await environment.reason("SpecConflict");
  await environment.patch({ branch: null });
  await environment.ready();
  expect([await environment.sh(showWork), await space.count()]).toEqual([theWork, oneOfEach]);
});

test("restored ahead of its record, an Environment waits for it, and its volume is no orphan", async (context) => {
  const space = await newNamespace(context);
  const environment = await workedIn(space);
  const [{ metadata, spec }, [record]] = await Promise.all([environment.get(), space.instances()]);
  await withoutOperator(async () => {
    await removeByForce(kinds.environments, { metadata });
    await removeByForce(kinds.instances, record);
    await space.create("work", spec, { annotations: metadata.annotations });
  });
  expect(await environment.failure()).toMatchObject({
    reason: "Missing",
    message: expect.stringContaining(record.metadata.name),
  });
  expect(await kubectl("env", "orphans")).not.toContain(record.metadata.name);
  await api.create(kinds.instances, {
    metadata: { name: record.metadata.name, finalizers: record.metadata.finalizers },
    spec: record.spec,
  });
  await environment.phase("Ready");
  expect([await environment.sh(showWork), await space.count()]).toEqual([theWork, oneOfEach]);
});

test("a crash among many hand-overs leaves each instance exactly one owner", async (context) => {
  const space = await newNamespace(context);
  const kill = await operatorKiller(context);
  const all = await Promise.all(
    [...Array(6).keys()].map((n) => space.ready(`e${n}`, { teardown: { run: `echo ${n} >mine; sleep 0.${n}` } })),
  );
  const isKeeping = (_, ready) => ready.message === "keeping unsaved work";
  await Promise.any(all.map((environment) => environment.through(() => environment.startDelete(), isKeeping)));
  await kill();
  await Promise.all(all.map((environment) => environment.gone()));
  const heirs = (await space.list(kinds.environments)).map(({ metadata }) => metadata.uid);
  expect((await space.instances()).map(({ spec }) => spec.owner.uid).sort()).toEqual(heirs.sort());
  await space.comesTo({ pods: 0, claims: 6, instances: 6 });
});
