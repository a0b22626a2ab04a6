import { describe, expect, test } from "vitest";
import { pathOf } from "../../kube/resources.ts";
import { api, eventually, example, kinds, newNamespace, nothing, oneOfEach, sleep } from "./harness.ts";
import { newDesk } from "./plugin-runs.ts";
import { troubledRepository } from "./slow-git.ts";
import { demoHost } from "./ssh-hosts.ts";

/** A server-side apply, as GitOps tools make. */
const applyWork = ({ namespace }, spec) =>
  api.connection.request({
    method: "PATCH",
    path: `${pathOf(kinds.environments, { namespace, name: "work" })}?fieldManager=gitops&force=true`,
    contentType: "application/apply-patch+yaml",
    body: { apiVersion: "envop.dev/v1alpha1", kind: "Environment", metadata: { name: "work" }, spec },
  });

describe.concurrent("timers and requests", () => {
  test("a manifest with a 5 s TTL, re-applied every second for a minute, makes one instance and rests at Destroyed", async (context) => {
    const space = await newNamespace(context);
    const [claims, instances] = [new Set(), new Set()];
    for (const end = Date.now() + 60_000; Date.now() < end; await sleep(1000)) {
      await applyWork(space, { state: "Running", lifetime: { ttl: "5s", retireGrace: "1s" } });
      for (const { metadata } of await space.list(kinds.claims)) claims.add(metadata.uid);
      for (const { metadata } of await space.instances()) instances.add(metadata.uid);
    }
    const environment = space.environment("work");
    expect(await environment.phase("Destroyed")).toMatchObject({ reason: "Expired" });
    await space.comesTo(nothing);
    expect([claims.size, instances.size, (await environment.get()).metadata.finalizers]).toEqual([1, 1, undefined]);
    await expect(environment.patch({ lifetime: { ttl: "1h" } })).rejects.toThrow("delete it and create it again");
    await environment.patch({ lifetime: { afterDestroy: "Delete" } });
    await environment.gone();
  });

  test("heartbeats and commands keep an environment from idling; reads do not, nor does a re-apply wake it", async (context) => {
    const { space, start } = await newDesk(context);
    const spec = { state: "Running", lifetime: { idleTimeout: "15s" } };
    await applyWork(space, spec);
    const environment = space.environment("work");
    const { handle } = await environment.ready();
    let farBehind = Date.parse("2001-01-01T00:00:00Z");
    const beat = () =>
      Promise.all([environment.annotate("heartbeat", new Date((farBehind += 1000)).toISOString()), sleep(1000)]);
    for (let beats = 0; beats < 19; beats++) await beat();
    // On a busy machine the plugin is slow to start, so the beats go on until its command runs.
    const command = start("exec", "work", "--", "sh", "-c", "echo began; sleep 19");
    while (!command.output.stdout && command.child.exitCode === null) await beat();
    expect(await command.ended).toEqual({ code: 0, stdout: "began\n", stderr: "" });
    expect((await environment.get()).status).toMatchObject({ phase: "Ready", handle });

    await eventually(async () => {
      await space.exec(handle.persisted.podName, "true").catch(() => {});
      expect((await environment.get()).status.phase).toBe("Suspended");
    });
    await applyWork(space, spec);
    await sleep(1000);
    expect(await environment.reason("Idle")).toMatchObject({ phase: "Suspended" });
  });

  test("suspend releases the pod; resume has the root and HOME, and runs start again", async (context) => {
    const space = await newNamespace(context);
    const environment = await space.ready("work", { start: { run: "echo >>~/starts; exec sleep 600" } });
    await environment.sh("echo root >file; echo home >~/file");
    expect(await environment.plugin("suspend")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("work is Suspended"),
    });
    expect(await space.count()).toEqual({ ...oneOfEach, pods: 0 });
    expect(await environment.plugin("exec", "--", "true")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("resume"),
    });

    await environment.annotate("resume", "2001-01-01T00:00:00Z");
    await environment.until(({ observedRequests, phase }) => observedRequests.resume && phase === "Suspended");
    await environment.annotate("resume", "now");
    await space.event("InvalidRequest", "work");

    expect(await environment.plugin("resume")).toMatchObject({ code: 0 });
    expect(await environment.sh("cat file ~/file; wc -l <~/starts; pgrep -cxf 'sleep 600'")).toBe("root\nhome\n2\n1");
    expect((await environment.get()).spec.state).toBeUndefined();
  });

  test("a retired environment is usable for five minutes, and a resume, an edit or an extension revives it", async (context) => {
    const environment = await (await newNamespace(context)).ready("work", { lifetime: { ttl: "1h" } });
    const revivals = [
      [() => environment.plugin("retire"), () => environment.plugin("resume")],
      [() => environment.patch({ state: "Retired" }), () => environment.patch({ state: "Running" })],
      [() => environment.annotate("retire"), () => environment.plugin("extend", "2h")],
    ];
    for (const [retire, revive] of revivals) {
      const asked = Date.now();
      await retire();
      const retiring = await environment.phase("Retiring");
      const graceBegan = Date.parse(retiring.destroysAt) - 300_000;
      expect([retiring.status, asked - 1000 <= graceBegan, graceBegan <= Date.now()]).toEqual(["True", true, true]);
      await environment.sh("true");
      await revive();
      await environment.phase("Ready");
    }
    const { expiresAt, firstReadyAt } = await environment.ready();
    expect(Date.parse(expiresAt) - Date.parse(firstReadyAt)).toBe(3 * 3_600_000);
    expect((await environment.get()).spec.lifetime).toEqual({ ttl: "1h" });

    await environment.patch({ state: "Retired", lifetime: { retireGrace: "1s", afterDestroy: "Delete" } });
    await environment.gone();
  });

  test("with quota for two and five applied, three wait with that reason and start unaided", async (context) => {
    const space = await newNamespace(context);
    await space.quota({ pods: 2, persistentvolumeclaims: 2 });
    for (const name of "abcde") await space.create(name);
    for (const left of [5, 3, 1]) {
      const reasons = [
        ...Array(Math.max(left - 2, 0)).fill("QuotaExceeded"),
        ...Array(Math.min(left, 2)).fill("Ready"),
      ];
      const running = await eventually(async () => {
        const all = await space.list(kinds.environments);
        expect(all.map(({ status }) => status.conditions?.[0].reason).sort()).toEqual(reasons);
        return all.filter(({ status }) => status.phase === "Ready");
      });
      await Promise.all(running.map(({ metadata }) => space.environment(metadata.name).delete()));
    }
  });

  test("the summary follows commands through the client, and in time any other change", async (context) => {
    const space = await newNamespace(context);
    const environment = await space.ready("work", example);
    const commit = await environment.sh("git switch -qc next; git commit -qm x --allow-empty; git rev-parse HEAD");
    await environment.until(({ summary }) => summary.branch === "next" && summary.commit === commit && !summary.dirty);
    await space.exec(await environment.instanceName(), "touch", "repo/new");
    await environment.until(({ summary }) => summary.dirty);
    await environment.sh("rm -rf /workspace/repo");
    expect(await environment.until(({ summary }) => !summary.isRepo)).toMatchObject({ phase: "Ready" });
  });
});

describe.concurrent("edits and endings", () => {
  test("labels and annotations that GitOps tools track reach nothing that is made", async (context) => {
    const space = await newNamespace(context);
    const labels = {
      "app.kubernetes.io/instance": "tracked",
      "app.kubernetes.io/managed-by": "tracked",
      "kustomize.toolkit.fluxcd.io/name": "tracked",
    };
    const annotations = { "argocd.argoproj.io/tracking-id": "tracked", "meta.helm.sh/release-name": "tracked" };
    const environment = await space.ready("work", {}, { labels, annotations });
    const children = [
      ...(await space.list(kinds.pods)),
      ...(await space.list(kinds.claims)),
      ...(await space.instances()),
    ];
    expect(children.map(({ metadata }) => metadata.ownerReferences)).toEqual([undefined, undefined, undefined]);
    children.push(...(await space.list(kinds.configMaps)));
    await environment.sh("echo >work");
    await environment.delete();
    children.push(...(await space.list(kinds.environments)));
    expect(JSON.stringify(children)).not.toContain("tracked");
  });

  test("requests that came with a copied manifest are not acted on", async (context) => {
    const annotations = { "envop.dev/retire": "2001-01-01T00:00:00Z" };
    const environment = await (await newNamespace(context)).ready("copy", demoHost(), { annotations });
    expect((await environment.ready()).phase).toBe("Ready");
  });

  test("a failed spec is corrected, and once Ready each edit is applied or refused", async (context) => {
    const space = await newNamespace(context);
    const environment = await space.create("work", { source: { git: { ...example.source.git, ref: "nope" } } });
    await environment.failure();
    const start = (word) => ({ run: `echo "${word} $WHO" >>~/starts; exec sleep 600` });
    await environment.patch({ source: { git: { ref: "v1.0.0" } }, branch: "fixed", start: start("one") });
    const { handle, summary } = await environment.ready();
    expect(summary.branch).toBe("fixed");
    expect((await environment.plugin("logs")).stdout).toMatch(/RefNotFound[^]*at v1.0.0/);

    for (const edit of [
      { branch: null },
      { source: null },
      { provider: { repoCopy: { storage: { size: "1Gi" } } } },
      { setup: { run: ":" } },
    ]) {
      await expect(environment.patch(edit)).rejects.toThrow(
        `spec.${Object.keys(edit)[0]} cannot change after the first Ready`,
      );
    }
    await environment.patch({ start: start("two"), env: [{ name: "WHO", value: "me" }] });
    expect((await environment.ready()).handle).toEqual(handle);
    expect(await environment.sh("cat ~/starts; pgrep -cxf 'sleep 600'")).toBe("one \ntwo me\n1");
  });

  test("a failure after the first Ready keeps the files, and a retry goes on from them", async (context) => {
    const space = await newNamespace(context);
    const source = { name: "GO", valueFrom: { secretKeyRef: { name: "gate", key: "go" } } };
    const gate = await space.secret("gate", { go: "stay-shut" });
    const environment = await space.ready("work", { env: [source] });
    await environment.sh("echo mine >file");
    await environment.patch({ start: { run: "test $GO = open-wide" } });
    expect(await environment.failure()).toMatchObject({ reason: "StartFailed" });
    await space.comesTo({ ...oneOfEach, pods: 0 });
    await api.patch(kinds.secrets, gate.metadata, { stringData: { go: "open-wide" } });
    expect(await environment.plugin("retry")).toMatchObject({ code: 0 });
    expect(await environment.sh("cat file")).toBe("mine");
  });

  test("a delete aborts a clone, and a retire aborts a setup", async (context) => {
    const space = await newNamespace(context);
    const repository = await troubledRepository("stall");
    const [cloning, settingUp] = await Promise.all([
      space.create("cloning", repository.spec),
      space.create("setting-up", { setup: { run: "trap '' TERM; sleep 600" } }),
    ]);
    await Promise.all([cloning.inStep("source"), settingUp.inStep("setup")]);
    await eventually(async () => expect(await repository.fetches()).toBe(1));
    await Promise.all([cloning.delete(), settingUp.annotate("retire")]);
    expect(await settingUp.phase("Destroyed")).toMatchObject({ reason: "Retired" });
    await space.comesTo(nothing);
    await repository.release();
  });

  test("teardown runs, even on a suspended environment, and neither its failure nor its hanging blocks a destroy", async (context) => {
    const space = await newNamespace(context);
    const lifetime = { retireGrace: "0s" };
    const [failing, hanging] = await Promise.all([
      space.create("failing", {
        lifetime,
        state: "Suspended",
        env: [{ name: "WHY", value: "no luck" }],
        teardown: { run: "echo $WHY; exit 3" },
      }),
      space.ready("hanging", { lifetime, teardown: { run: "sleep 600", timeout: "1s" } }),
    ]);
    await failing.phase("Suspended");
    for (const { code } of await Promise.all([failing.plugin("retire"), hanging.plugin("retire")]))
      expect(code).toBe(0);
    await space.comesTo(nothing);
    await Promise.all([space.event("TeardownFailed", "failing"), space.event("TeardownFailed", "hanging")]);
    const warnings = (await space.events())
      .filter(({ reason }) => reason === "TeardownFailed")
      .map(({ message }) => message);
    expect(warnings).toEqual([
      expect.stringContaining("code 3: no luck"),
      expect.stringContaining("did not finish in 1s"),
    ]);
    expect((await failing.plugin("logs")).stdout).toContain("no luck");
  });

  test("a destroy that cannot end says why, goes on when it can, and can be abandoned", async (context) => {
    const space = await newNamespace(context);
    const hold = async (environment, finalizers) =>
      api.patch(
        kinds.claims,
        { ...environment.key, name: await environment.instanceName() },
        { metadata: { finalizers } },
      );
    const [freed, stuck] = await Promise.all([space.ready("freed"), space.ready("stuck")]);
    const claim = await hold(stuck, ["example.com/hold"]);
    context.onTestFinished(() => api.patch(kinds.claims, claim.metadata, { metadata: { finalizers: [] } }));
    await hold(freed, ["example.com/hold"]);
    await Promise.all([freed.startDelete(), stuck.startDelete()]);
    // On a busy node the pod is slow to go, and is named first.
    const namesHold = (_, { reason, message }) =>
      reason === "StillPresent" && /example.com\/hold.*abandon/.test(message);
    await Promise.all([freed.until(namesHold), stuck.until(namesHold)]);

    await hold(freed, []);
    await freed.gone();
    expect(await stuck.plugin("abandon")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`PersistentVolumeClaim ${space.namespace}/${claim.metadata.name}`),
    });
    await stuck.gone();
    expect((await space.event("Abandoned", "stuck")).message).toContain(claim.metadata.name);
    expect(await space.count()).toEqual({ ...nothing, claims: 1 });
  });
});
