import { expect, test } from "vitest";
import { api, kinds, newNamespace } from "./harness.ts";
import { setValues } from "./operator-control.ts";

test("the admin's default TTL applies, and the longest lifetime wins over any TTL, extension or revival", async (context) => {
  const space = await newNamespace(context);
  context.onTestFinished(() => setValues({ lifetime: { defaultTtl: "", max: "" } }));
  await setValues({ lifetime: { defaultTtl: "8s", max: "10s" } });
  const lifeOf = ({ expiresAt, firstReadyAt }) => Date.parse(expiresAt) - Date.parse(firstReadyAt);
  const [plain, greedy] = await Promise.all([
    space.create("plain"),
    space.create("greedy", { lifetime: { ttl: "1h", retireGrace: "9h" } }),
  ]);
  expect([lifeOf(await plain.ready()), lifeOf(await greedy.ready())]).toEqual([8000, 10_000]);
  expect(await greedy.plugin("extend", "1h")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("the admin allows"),
  });
  await greedy.annotate("heartbeat");
  expect(Date.parse((await greedy.reason("Expired")).destroysAt) - Date.now()).toBeLessThanOrEqual(300_000);
  expect(await greedy.plugin("resume")).toMatchObject({ code: 1, stderr: expect.stringContaining("Retiring") });
});

test("with no default StorageClass, status says so, and it goes on once there is one", async (context) => {
  const annotation = "storageclass.kubernetes.io/is-default-class";
  const { items } = await api.list(kinds.storageClasses);
  const { metadata } = items.find((each) => each.metadata.annotations?.[annotation] === "true");
  const setDefault = (value) =>
    api.patch(kinds.storageClasses, metadata, { metadata: { annotations: { [annotation]: value } } });
  context.onTestFinished(() => setDefault("true"));
  const space = await newNamespace(context);
  await setDefault("false");
  const environment = await space.create("classless");
  expect((await environment.reason("NoStorageClass")).message).toContain("no default StorageClass");
  await setDefault("true");
  await environment.ready();
});
