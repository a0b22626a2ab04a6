import { describe, expect, test } from "vitest";
import { api, eventually, example, kinds, newNamespace, nothing } from "./harness.ts";
import { operatorLog } from "./operator-control.ts";

const work = `echo stashed >>README.md; git stash -q; echo staged >new; git add new; echo edited >>new; chmod 700 new
  ln -s README.md link; mkdir -p node_modules/left-out; echo >node_modules/left-out/file`;
const state =
  "git status --short -- . ':!node_modules'; git stash list; git show :new; cat new; stat -c '%a %N' new link";

describe.concurrent("a fork", () => {
  test.for(["Running", "Suspended"])(
    "of a %s environment has its work, on any storage class, and shares nothing",
    async (sourceState, context) => {
      const space = await newNamespace(context);
      // It is applied first, and waits.
      const early = await space.create("early", { source: { environment: "source" } });
      await early.reason("SourceNotReady");
      const source = await space.ready("source", example);
      await early.ready();
      await early.delete();

      const before = await source.sh(`${work}; ${state}`);
      await source.patch({ state: sourceState });
      await source.reason(sourceState === "Running" ? "Ready" : "Suspended");
      const fork = await space.ready("fork", {
        provider: { repoCopy: { storage: { className: "small", size: "50Mi" } } },
        source: { environment: "source", exclude: ["node_modules"] },
        branch: "forked",
      });
      expect((await fork.ready()).summary).toMatchObject({
        branch: "forked",
        baseBranch: "main",
        defaultBranch: "main",
        dirty: true,
      });
      expect(await fork.sh(`${state}; test ! -e node_modules`)).toBe(before);
      expect((await space.count()).pods).toBe(sourceState === "Running" ? 2 : 1);

      // What it inherited is unsaved work of its own.
      await fork.delete();
      expect([(await space.keptFrom("early")).length, (await space.keptFrom("fork")).length]).toEqual([0, 1]);
      await source.plugin("resume");
      expect(await source.sh(state)).toBe(before);
    },
  );

  test("that does not fit says so, as does one of an environment that is gone", async (context) => {
    const space = await newNamespace(context);
    const source = await space.ready("source", {
      setup: { run: "head -c 30000000 /dev/urandom >big" },
      lifetime: { retireGrace: "0s" },
    });
    const fork = await space.create("fork", {
      source: { environment: "source" },
      provider: { repoCopy: { storage: { className: "small", size: "2Mi" } } },
    });
    expect(await fork.failure()).toMatchObject({ reason: "DiskFull" });
    await source.plugin("retire");
    expect(await fork.plugin("retry")).toMatchObject({ code: 1, stderr: expect.stringContaining("SourceGone") });
    await space.comesTo({ ...nothing, instances: 1 });
  });
});

describe.concurrent("a copy of a volume", () => {
  test("is taken while another user's pod has it, and never writes to it", async (context) => {
    const space = await newNamespace(context);
    const metadata = { namespace: space.namespace, name: "theirs" };
    await api.create(kinds.claims, {
      metadata,
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    });
    const container = {
      name: "main",
      image: process.env.WORKSPACE_IMAGE,
      command: ["sleep", "600"],
      volumeMounts: [{ name: "data", mountPath: "/data" }],
      securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
    };
    await api.create(kinds.pods, {
      metadata,
      spec: {
        terminationGracePeriodSeconds: 0,
        securityContext: {
          runAsNonRoot: true,
          runAsUser: 2000,
          fsGroup: 2000,
          seccompProfile: { type: "RuntimeDefault" },
        },
        volumes: [{ name: "data", persistentVolumeClaim: { claimName: "theirs" } }],
        containers: [container],
      },
    });
    const there = (script) => space.exec("theirs", "sh", "-ec", `cd /data; ${script}`);
    await eventually(() => there("true"));
    await there(
      `git clone -q ${example.source.git.url} app; cd app; git worktree add -q -b side '../my tree'; cd '../my tree'; umask 077; echo private >notes`,
    );
    const listing = "find . -path ./lost+found -prune -o -printf '%p %u %m %C@\\n' | sort";
    const before = await there(listing);

    const [copy, whole, wrong] = await Promise.all([
      space.ready("copy", { source: { volume: { claimName: "theirs", path: "/my tree/" } }, branch: "mine" }),
      space.ready("whole", { source: { volume: { claimName: "theirs" } } }),
      space.create("wrong", { source: { volume: { claimName: "theirs", path: "nowhere" } } }),
    ]);
    expect(await copy.sh("git add notes; git commit -qm notes; git show HEAD:notes; git branch --show-current")).toBe(
      "private\nmine",
    );
    expect(await whole.sh("ls")).toBe("app\nmy tree");
    expect(await wrong.failure()).toMatchObject({
      reason: "CopyFailed",
      message: "the source has no directory /nowhere",
    });
    expect(await there(listing)).toBe(before);
    await space.comesTo({ pods: 3, claims: 3, instances: 3 });
  });
});

describe.concurrent("env", () => {
  test("reaches setup, start, teardown and commands; Secrets' values show nowhere", async (context) => {
    const space = await newNamespace(context);
    const from = (name, kind, key, optional) => ({ name, valueFrom: { [kind]: { name: "values", key, optional } } });
    const show = (hook) => ({ run: `echo "${hook} $PLAIN $COLOUR $TOKEN \${ABSENT-unset}" | tee -a ~/seen` });
    const environment = await space.create("work", {
      env: [
        { name: "PLAIN", value: "it's $(literal)" },
        from("COLOUR", "configMapKeyRef", "colour"),
        from("TOKEN", "secretKeyRef", "token"),
        from("ABSENT", "secretKeyRef", "absent", true),
      ],
      setup: show("setup"),
      start: show("start"),
      teardown: { run: `${show("teardown").run}; exit 1` },
      lifetime: { retireGrace: "0s" },
    });
    expect((await environment.reason("ValueNotFound")).message).toContain('ConfigMap "values"');
    await api.create(kinds.configMaps, {
      metadata: { namespace: space.namespace, name: "values" },
      data: { colour: "blue" },
    });
    await space.secret("values", { token: "hunter.2*" });
    await environment.ready();

    const line = (hook, token) => `${hook} it's $(literal) blue ${token} unset`;
    await environment.sh(show("command").run);
    expect((await environment.sh("cat ~/seen")).split("\n")).toEqual(
      ["setup", "start", "command"].map((hook) => line(hook, "hunter.2*")),
    );
    const pods = await space.list(kinds.pods);
    await environment.plugin("retire");
    const { stdout: transcript } = await environment.plugin("logs");
    for (const hook of ["setup", "start", "teardown"]) expect(transcript).toContain(line(hook, "***"));
    expect(
      JSON.stringify([pods, transcript, await environment.get(), await space.events(), await operatorLog()]),
    ).not.toContain("hunter");
  });
});
