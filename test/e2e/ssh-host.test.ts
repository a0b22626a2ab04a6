import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { describe, expect, test } from "vitest";
import { newKeyPair } from "../../providers/ssh-access/key-pair.ts";
import { api, eventually, example, kinds, kubectl, newNamespace, nothing, run, sleep } from "./harness.ts";
import { demoHost, namespaceWithHost, onDemoHost, tracesOf } from "./ssh-hosts.ts";

describe.concurrent("an SSH host", () => {
  test(
    "that hangs for two minutes is unreachable, not missing, and holds nothing else up",
    { timeout: 600_000 },
    async (context) => {
      const host = await namespaceWithHost(context);
      const { space } = host;
      const [idle, leaving] = await Promise.all([space.ready("idle", host.spec), space.ready("leaving", host.spec)]);
      await idle.sh("echo mine >file");
      await host.asRoot("kill -STOP -1");
      const hang = sleep(120_000);
      await leaving.startDelete();
      expect(await idle.reason("Unreachable")).toMatchObject({ phase: "Ready", status: "False" });
      await eventually(async () => expect((await host.backend()).status.hosts).toMatchObject([{ reachable: false }]));
      for (const spec of [{}, demoHost()]) await (await space.ready("other", spec)).delete();
      await hang;
      expect((await idle.get()).status.phase).toBe("Ready");

      await host.asRoot("kill -CONT -1");
      await idle.ready();
      expect(await idle.sh("cat file")).toBe("mine");
      await leaving.gone();
    },
  );

  test("that is gone for good says so, and one command abandons it and lists what is left", async (context) => {
    const host = await namespaceWithHost(context);
    const environment = await host.space.ready("work", { ...host.spec, unsavedWork: "Keep" });
    const instance = await environment.instanceName();
    await host.unplug();
    expect((await environment.reason("Unreachable")).message).toContain(host.name);

    // A back end in use does not vanish.
    await kubectl("delete", "environmentbackend", host.name, "--wait=false");
    await eventually(async () => expect((await host.backend()).status.conditions[0].reason).toBe("InUse"));
    expect(await environment.plugin("abandon")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`directory /home/dev/envop/${instance} of dev@${host.name}`),
    });
    await eventually(async () =>
      expect([await host.backend(), await host.space.count()]).toEqual([undefined, nothing]),
    );
  });

  test("that reboots has its environments started again on the same files", async (context) => {
    const host = await namespaceWithHost(context);
    const environment = await host.space.ready("work", {
      ...host.spec,
      ...example,
      start: { run: "echo >>~/starts; exec sleep 600" },
    });
    await environment.sh("echo mine >file");
    await host.reboot();
    await eventually(async () =>
      expect(await environment.sh("cat file; wc -l <~/starts; pgrep -cxf 'sleep 600'")).toBe("mine\n2\n1"),
    );
    const described = [{ name: "box", os: expect.stringContaining("Debian") }];
    await eventually(async () => expect((await host.backend()).status.hosts).toMatchObject(described));

    // A namespace that the back end does not allow is refused before anything is made.
    const stranger = await (await newNamespace(context)).create("stranger", host.spec);
    expect(await stranger.failure()).toMatchObject({
      reason: "NotAllowed",
      message: expect.stringContaining("allowedNamespaces"),
    });
    expect(await host.asRoot("ls -A /home/dev/envop")).toBe(await environment.instanceName());

    await api.patch(kinds.backends, { name: host.name }, { spec: { limits: { environmentsPerNamespace: 1 } } });
    const second = await host.space.create("second", host.spec);
    await second.reason("QuotaExceeded");
    await environment.delete();
    await second.ready();
  });

  test("runs the example, which the plugin and plain ssh reach with the user's own key until the destroy", async (context) => {
    const space = await newNamespace(context);
    await space.kubectl("apply", "-f", "examples/ssh-host.yaml");
    const environment = space.environment("ssh-host");
    const { handle, summary, steps } = await environment.ready();
    expect([summary.branch, steps.at(-1).key, handle.persistent]).toEqual(["agent/on-a-host", "setup", true]);
    expect(await environment.plugin("exec", "--", "sh", "-c", "pwd; echo err >&2; exit 3")).toMatchObject({
      code: 3,
      stdout: `${handle.root}\n`,
      stderr: "err\n",
    });

    const { privateKey, publicKey } = newKeyPair();
    await environment.patch({ authorizedKeys: [`${publicKey} me@laptop\r\n`] });
    await environment.until(({ authorizedKeys }) => authorizedKeys.length === 2);
    const tunnel = spawn("kubectl", [
      "-n",
      "envop-demo",
      "port-forward",
      "--address=127.0.0.1",
      "service/demo-ssh",
      ":22",
    ]);
    const folder = mkdtempSync(`${tmpdir()}/envop-ssh-`);
    context.onTestFinished(() => tunnel.kill() && rmSync(folder, { recursive: true }));
    const port = /:(\d+) ->/.exec(String((await once(tunnel.stdout, "data"))[0]))[1];
    writeFileSync(`${folder}/key`, privateKey, { mode: 0o600 });
    writeFileSync(`${folder}/known_hosts`, `box ${handle.persisted.ssh.hostKeys[0]}`);
    const options = [
      `UserKnownHostsFile=${folder}/known_hosts`,
      "HostKeyAlias=box",
      "BatchMode=yes",
      "IdentitiesOnly=yes",
    ].map((each) => `-o${each}`);
    const ssh = () =>
      run("ssh", [
        "-F/dev/null",
        ...options,
        "-i",
        `${folder}/key`,
        "-p",
        port,
        `${handle.persisted.ssh.user}@127.0.0.1`,
        `ls ${handle.root}/README.md`,
      ]);
    expect(await ssh()).toMatchObject({ code: 0 });

    const instance = await environment.instanceName();
    await environment.delete();
    expect([await space.count(), await tracesOf(instance)]).toEqual([nothing, ""]);
    expect(await ssh()).toMatchObject({ code: 255, stderr: expect.stringContaining("Permission denied") });
  });

  test("takes a fork from a pod, and gives one back, even while suspended", async (context) => {
    const space = await newNamespace(context);
    const show = "git status --short; git stash list | wc -l; cat new; readlink link";
    const pod = await space.ready("pod", example);
    await pod.sh('echo stashed >>README.md; git stash -q; echo pod >new; git add new; ln -s "$PWD/new" link');
    const there = await space.ready("there", { ...demoHost(), source: { environment: "pod" } });
    await there.sh("echo host >>link");
    await there.plugin("suspend");
    const back = await space.ready("back", { source: { environment: "there" } });
    expect(await back.sh(show)).toBe("AM new\n?? link\n1\npod\nhost\n/workspace/repo/new");
  });

  test("keeps work that is done while the environment is suspended", async (context) => {
    const space = await newNamespace(context);
    const environment = await space.ready("work", { ...demoHost(), ...example });
    const { handle } = await environment.ready();
    await environment.plugin("suspend");
    await onDemoHost(`echo late >${handle.root}/file`);
    await environment.delete();
    const [kept] = await space.keptFrom("work");
    await kept.plugin("resume");
    expect(await kept.sh("cat file")).toBe("late");
  });

  test("copies, makes a worktree of, or attaches a checkout that it has", async (context) => {
    const space = await newNamespace(context);
    const checkout = { source: { path: `/home/dev/checkouts/${space.namespace}` } };
    await onDemoHost(`git clone -q ${example.source.git.url} ${checkout.source.path}`);
    const [copy, worktree, attached] = await Promise.all([
      space.ready("copy", { ...demoHost(), ...checkout, branch: "copied" }),
      space.ready("worktree", { ...demoHost({ mode: "Worktree" }), ...checkout, branch: space.namespace }),
      space.ready("attached", { ...demoHost({ mode: "Attach" }), ...checkout }),
    ]);
    const statuses = await Promise.all([copy, worktree, attached].map((each) => each.ready()));
    expect(
      statuses.map(({ summary, handle, steps }) => [
        summary.branch,
        summary.isWorktree,
        handle.managed,
        steps.at(-1).key,
      ]),
    ).toEqual([
      ["copied", false, true, "setup"],
      [space.namespace, true, true, "setup"],
      ["main", false, false, "source"],
    ]);
    await worktree.sh("git commit -qm survives --allow-empty");
    await attached.sh("echo >attached");
    await Promise.all([copy, worktree, attached].map((each) => each.delete()));
    expect(await space.count()).toEqual(nothing);
    expect(
      await onDemoHost(
        `cd ${checkout.source.path}; rm attached; git log -1 --format=%s ${space.namespace}; git worktree list | wc -l; git status --short --ignored`,
      ),
    ).toBe("survives\n1");
  });

  test("stops a setup when its environment is deleted", async (context) => {
    const space = await newNamespace(context);
    const environment = await space.create("work", {
      ...demoHost(),
      setup: { run: `echo started; exec -a ${space.namespace} sleep 600` },
    });
    await environment.until(({ steps }) => steps?.at(-1).output);
    const instance = await environment.instanceName();
    await environment.delete();
    expect([await tracesOf(instance), await onDemoHost(`pgrep -f '^${space.namespace}' || :`)]).toEqual(["", ""]);
  });
});
