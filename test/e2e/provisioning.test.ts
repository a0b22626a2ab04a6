import { randomBytes } from "node:crypto";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { eventually, example, kinds, kubectl, newNamespace, nothing, oneOfEach, run } from "./harness.ts";

describe.concurrent("a repo copy", () => {
  test("the example becomes a private checkout on a claim, and deleting it leaves nothing", async (context) => {
    const space = await newNamespace(context);
    await space.kubectl("apply", "-f", "examples/repo-copy.yaml");
    const environment = space.environment("repo-copy");
    expect(await environment.plugin("wait")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Run setup\nrepo-copy is Ready/),
    });

    const status = await environment.ready();
    const commit = await environment.sh("git rev-parse origin/main");
    expect(status.summary).toMatchObject({
      branch: "agent/first-try",
      baseBranch: "main",
      defaultBranch: "main",
      commit,
      dirty: false,
    });
    expect(status.handle).toMatchObject({ provider: "repoCopy", root: "/workspace/repo", managed: true });
    expect(status.steps.map(({ key, state }) => `${key} ${state}`)).toEqual([
      "machine Done",
      "source Done",
      "setup Done",
    ]);
    expect(await environment.sh("git remote get-url origin; echo $HOME")).toBe(
      `${example.source.git.url}\n/workspace/home`,
    );
    expect(await space.kubectl("get", "env")).toMatch(
      /PHASE +PROVIDER +BRANCH +REASON +AGE\nrepo-copy +Ready +repoCopy +agent\/first-try +Ready/,
    );

    const [pod] = await space.list(kinds.pods);
    expect(pod.spec.initContainers).toBeUndefined();
    expect(await environment.sh("ls /var/run/secrets 2>/dev/null || :")).toBe("");
    expect(await space.count()).toEqual(oneOfEach);
    await Promise.all([space.event("Provisioning", "repo-copy"), space.event("Ready", "repo-copy")]);

    await space.kubectl("delete", "env", "repo-copy");
    expect(await space.count()).toEqual(nothing);
    expect(await space.kubectl("get", "env,configmap", "-o", "name")).toBe("configmap/kube-root-ca.crt");
  });

  test("an Environment with no spec is an empty root, even on an image with only busybox", async (context) => {
    const space = await newNamespace(context);
    await space.apply({ apiVersion: "envop.dev/v1alpha1", kind: "Environment", metadata: { name: "bare" } });
    const small = await space.ready("small", {
      provider: { repoCopy: { image: process.env.BUSYBOX_IMAGE } },
      setup: { run: "echo made >file" },
      start: { run: "exec sleep 600" },
    });
    expect((await space.environment("bare").ready()).summary).toEqual({
      label: "Repo copy",
      path: "/workspace/repo",
      isRepo: false,
    });
    expect(await space.environment("bare").sh("pwd; ls -A")).toBe("/workspace/repo");
    expect(await small.sh("cat file")).toBe("made");
    await small.delete();
    expect(await space.keptFrom("small")).toEqual([]);
  });

  test("git works on a volume that is root's and holds lost+found, in an image that does not know the UID", async (context) => {
    const environment = await (await newNamespace(context)).ready("work", example);
    expect(await environment.sh("stat -c %u /workspace /workspace/lost+found; id -u")).toBe("0\n0\n1000");
    expect(
      await environment.sh("echo >new; git add new; git commit -qm new; git status --short; git log -1 --format=%an"),
    ).toBe("work");
    expect(await environment.sh("ssh -G example.invalid | grep '^user '")).toBe("user dev");
  });

  test.for(["a", `1.${"long-name.".repeat(25)}z`])(
    "a name of any legal length works, through to its kept work: case %#",
    async (name, context) => {
      const space = await newNamespace(context);
      const environment = await space.ready(name);
      await environment.sh("echo >work");
      await environment.delete();
      const [kept] = await space.list(kinds.environments);
      expect(kept.metadata.annotations["envop.dev/kept-from"]).toBe(name);
      await eventually(async () =>
        expect((await space.events()).map(({ involvedObject }) => involvedObject.name)).toContain(name),
      );
    },
  );

  test("steps and the tail of their output show while they run", async (context) => {
    const setup = { run: "seq 50; printf '\\033[31mred\\033[0m\\n'; sleep 600" };
    const environment = await (await newNamespace(context)).create("slow", { setup });
    const { steps, message } = await environment.until((status) => status.steps?.at(-1).output?.at(-1) === "red");
    expect(steps.at(-1)).toMatchObject({
      key: "setup",
      state: "Running",
      output: expect.objectContaining({ length: 20, 0: "32" }),
    });
    expect(message).toBe("Run setup");
    expect(await environment.plugin("exec", "--", "true")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("is not ready: Provisioning"),
    });
  });

  test("kubectl explain describes a field", async () => {
    expect(await kubectl("explain", "environment.spec.source.git.ref")).toContain("A branch, a tag");
  });
});

describe.concurrent("kubectl env exec", () => {
  test("keeps streams, arguments and the exit code intact, and ends the command when it is interrupted", async (context) => {
    const space = await newNamespace(context);
    const { namespace } = space;
    const environment = await space.ready("box");
    const exec = (words, input) => run("kubectl", ["env", "exec", "-n", namespace, "box", "--", ...words], input);
    const data = randomBytes(20 * 2 ** 20);
    const echoed = await exec(["sh", "-c", "cat; echo problem >&2; exit 7"], data);
    expect([echoed.code, echoed.stderr, echoed.bytes.equals(data)]).toEqual([7, "problem\n", true]);
    expect((await exec(["printf", "%s|", "a b", "$HOME", "-n", "", "it's"])).stdout).toBe("a b|$HOME|-n||it's|");
    expect(await exec(["no-such-command"])).toMatchObject({
      code: 127,
      stderr: expect.stringContaining("no-such-command"),
    });
    expect(await exec(["true"], data)).toMatchObject({ code: 0, stderr: "" });
    expect(await run("kubectl", ["env", "exec", "-n", namespace, "nobody", "--", "true"])).toMatchObject({
      code: 1,
      stderr: `error: there is no Environment "nobody" in namespace ${namespace}\n`,
    });

    const child = spawn("kubectl", [
      "env",
      "exec",
      "-n",
      space.namespace,
      "box",
      "--",
      "sh",
      "-c",
      "echo up; sleep 777 & wait",
    ]);
    await once(child.stdout, "data");
    child.kill("SIGINT");
    expect(await once(child, "exit")).toEqual([130, null]);
    await eventually(async () => expect(await environment.sh("pgrep -xf 'sleep 777' || :")).toBe(""));
  });
});
