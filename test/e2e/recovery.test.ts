import { describe, expect, test } from "vitest";
import { api, eventually, kinds, newNamespace, nothing, oneOfEach } from "./harness.ts";
import { troubledRepository } from "./slow-git.ts";

const restarted = (before) => (status, ready) =>
  ready.status === "True" && status.handle.persisted.podUid !== before.handle.persisted.podUid;

describe.concurrent("Ready is true", () => {
  test("a pod that is evicted, fails or is deleted is replaced on the same files, with no second clone", async (context) => {
    const space = await newNamespace(context);
    const repository = await troubledRepository();
    const environment = await space.ready("work", {
      ...repository.spec,
      setup: { run: "echo >>~/setups" },
      start: { run: "echo >>~/starts" },
    });
    await environment.sh("echo mine >>README.md");
    const name = await environment.instanceName();
    const path = `/api/v1/namespaces/${space.namespace}/pods/${name}/eviction`;
    const losses = [
      () =>
        api.connection.request({
          method: "POST",
          path,
          body: { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } },
        }),
      () => environment.sh("kill 1").catch(() => {}),
      () => space.kubectl("delete", "pod", name, "--wait=false"),
    ];
    for (const lose of losses) {
      const before = await environment.ready();
      await environment.through(lose, (_, ready) => ready.status === "False");
      await environment.until(restarted(before));
    }
    expect(await environment.sh("tail -n 1 README.md; wc -l <~/setups; wc -l <~/starts")).toBe("mine\n1\n4");
    expect([await repository.fetches(), await space.count()]).toEqual([1, oneOfEach]);
  });

  test("a pod that was placed without its volume, as by a scheduler with a stale cache, is replaced", async (context) => {
    const space = await newNamespace(context);
    const { namespace } = space;
    // While the class is missing, the real scheduler leaves the pod alone.
    const environment = await space.create("work", { provider: { repoCopy: { storage: { className: namespace } } } });
    await environment.reason("NoStorageClass");
    const name = await environment.instanceName();
    const target = { name: await space.kubectl("get", "nodes", "-o", "jsonpath={.items[0].metadata.name}") };
    const path = `/api/v1/namespaces/${namespace}/pods/${name}/binding`;
    const stranded = await eventually(async () => {
      const { uid } = (await api.get(kinds.pods, { namespace, name })).metadata;
      await api.connection.request({ method: "POST", path, body: { metadata: { name, uid }, target } });
      return uid;
    });
    const { metadata } = await api.create(kinds.storageClasses, {
      metadata: { name: namespace },
      provisioner: "envop.dev/embedded",
      volumeBindingMode: "WaitForFirstConsumer",
    });
    context.onTestFinished(() => api.delete(kinds.storageClasses, metadata));
    expect((await environment.ready()).handle.persisted.podUid).not.toBe(stranded);
  });

  test("a removed claim is Missing, and no blank one takes its place", async (context) => {
    const space = await newNamespace(context);
    const environment = await space.ready("work");
    await space.kubectl("delete", "pvc", await environment.instanceName());
    expect(await environment.failure()).toMatchObject({
      reason: "Missing",
      message: expect.stringContaining("is gone"),
    });
    expect(await environment.plugin("retry")).toMatchObject({ code: 1, stderr: expect.stringContaining("Missing") });
    await space.comesTo({ ...nothing, instances: 1 });
    await environment.delete();
    expect([await space.count(), await space.keptFrom("work")]).toEqual([nothing, []]);
  });

  test("a clone that is cut midway is finished on retry", async (context) => {
    const repository = await troubledRepository("cut-once");
    const environment = await (await newNamespace(context)).ready("work", repository.spec);
    expect(await repository.fetches()).toBe(2);
    expect(await environment.sh("git fsck --no-dangling 2>&1; git status --short; git log --oneline | wc -l")).toMatch(
      /^[2-9]$/,
    );
  });

  test("an edited handle is put back, and reaches nothing of the other environment's", async (context) => {
    const space = await newNamespace(context);
    const [mine, theirs] = await Promise.all([space.ready("mine"), space.ready("theirs")]);
    const [own, { handle }] = await Promise.all([mine.ready(), theirs.ready()]);
    const forge = () =>
      space.kubectl(
        "patch",
        "env",
        "mine",
        "--subresource=status",
        "--type=merge",
        "-p",
        JSON.stringify({ status: { handle } }),
      );
    await forge();
    await eventually(async () => expect((await mine.get()).status.handle).toEqual(own.handle));
    await forge();
    await mine.delete();
    expect([(await theirs.ready()).handle, await space.count()]).toEqual([handle, oneOfEach]);
  });

  test("an annotation that names another's instance gives nothing of it", async (context) => {
    const [space, elsewhere] = await Promise.all([newNamespace(context), newNamespace(context)]);
    const theirs = await space.ready("theirs");
    await theirs.sh("echo >private");
    const annotations = { "envop.dev/instance": await theirs.instanceName() };
    const thieves = await Promise.all([
      space.ready("thief", {}, { annotations }),
      elsewhere.ready("theirs", {}, { annotations }),
    ]);
    for (const thief of thieves) expect(await thief.sh("ls")).toBe("");
    expect(await theirs.sh("ls")).toBe("private");
  });
});
