import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startLoopbackSsh } from "../../kit/testing/loopback-ssh.ts";
import { operator } from "../cluster/operator.ts";
import { api, kinds, newNamespace } from "./harness.ts";
import { packageSource } from "./installs.ts";
import { withoutOperator } from "./operator-control.ts";

const buildBox = (options) => ({ provider: { plugin: { name: "buildBox", options } } });

/** Runs `meanwhile` under the installed operator, outside the cluster and with nothing set but `variables`. */
async function underOperator({ cwd, env }, variables, meanwhile) {
  const child = spawn("environment-operator", [], { cwd, env: { ...env, ...variables } });
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (log += chunk));
  const exited = once(child, "close");
  try {
    await Promise.race([meanwhile(), exited.then(() => Promise.reject(new Error("the operator ended")))]);
  } catch (cause) {
    throw new Error(`${cause.message}\nThe operator said:\n${log}`, { cause });
  } finally {
    child.kill();
    await exited;
  }
  expect(child.exitCode, log).toBe(0);
}

async function refusals(space) {
  const failure = async (name, spec) => (await space.create(name, spec)).failure();
  const [options, unknown, builtIn, git] = await Promise.all([
    failure("options", buildBox({ disk: "slow" })),
    failure("unknown", { provider: { plugin: { name: "other" } } }),
    failure("built-in", { provider: { plugin: { name: "repoCopy" } } }),
    failure("git", { ...buildBox({ disk: "fast" }), source: { git: { url: "https://git.example.invalid/app.git" } } }),
  ]);
  expect(options).toMatchObject({ reason: "Rejected", message: expect.stringContaining("plugin.options.disk") });
  expect(unknown.message).toContain("set spec.provider.plugin.name to buildBox");
  expect(builtIn.message).toContain("set spec.provider.repoCopy");
  // Only the operator's own source cache knows the allowed hosts.
  expect(git.reason).toBe("GitHostRefused");
  await Promise.all(["unknown", "built-in", "git"].map((name) => space.environment(name).delete()));
}

test("the installed operator serves a provider module from outside the cluster", async (context) => {
  const source = await packageSource();
  context.onTestFinished(() => source.remove());
  const box = await startLoopbackSsh();
  context.onTestFinished(() => box.close());
  const [project, space, stranger] = await Promise.all([
    source.pack().then((tarball) => source.install("project", tarball)),
    newNamespace(context),
    newNamespace(context),
  ]);
  const settings = {
    ssh: box.login,
    privateKey: { fromEnv: "BUILD_BOX_KEY" },
    disks: { fast: box.home },
    allowedNamespaces: [space.namespace],
  };
  const withModule = {
    ENVOP_PROVIDER_MODULES: JSON.stringify([{ module: "provider/provider.ts", settings }]),
    ENVOP_CACHE_ALLOWED_HOSTS: "nothing.invalid",
    ENVOP_WORKSPACE_IMAGE: process.env.WORKSPACE_IMAGE,
    BUILD_BOX_KEY: box.privateKey,
  };
  const work = space.environment("options");
  let root;

  await withoutOperator(async () => {
    await underOperator(project, withModule, async () => {
      await refusals(space);
      // The module's errors come from its own copy of the classes, and still end the tries.
      const outsider = await stranger.create("outsider", buildBox({ disk: "fast" }));
      expect((await outsider.failure()).reason).toBe("NotAllowed");
      await outsider.delete();

      const { data } = await api.get(kinds.configMaps, {
        namespace: operator.namespace,
        name: "environment-operator-providers",
      });
      expect(JSON.parse(data.providers)).toMatchObject([
        ...["repoCopy", "gpuVm", "sshHost"].map((name) => ({ name, builtIn: true })),
        { name: "buildBox", builtIn: false, options: { properties: { disk: { enum: ["fast"] } } } },
      ]);

      await work.patch(buildBox({ disk: "fast" }));
      ({ root } = (await work.phase("Ready")).handle);
      const words = ["env", "exec", "-n", space.namespace, work.name, "--", "sh", "-c", "echo unsaved >notes; pwd"];
      expect(await project.run("kubectl", words)).toMatchObject({ code: 0, stdout: `${root}\n` });
      const fork = await space.ready("fork", { source: { environment: work.name }, unsavedWork: "Discard" });
      expect(await fork.sh("cat notes")).toBe("unsaved");
      await fork.startDelete();
    });

    await underOperator(project, {}, async () => {
      await work.startDelete();
      await work.until((_, { message }) => message.includes("put it back in providerModules"));
    });
    expect(await readFile(join(root, "notes"), "utf8")).toBe("unsaved\n");

    await underOperator(project, withModule, async () => {
      await work.gone();
      const [kept] = await space.keptFrom(work.name);
      await kept.phase("Suspended");
      expect(await readFile(join(root, "notes"), "utf8")).toBe("unsaved\n");
      await kept.delete();
    });
  });
  expect(existsSync(root)).toBe(false);
  expect(await readFile(join(box.home, ".ssh/authorized_keys"), "utf8")).not.toContain("envop:");
});
