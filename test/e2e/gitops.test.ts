import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { argoHealthOf, healthFile } from "./argocd.ts";
import { api, eventually, example, kinds, newNamespace, run, succeed } from "./harness.ts";
import { demoHost, onDemoHost } from "./ssh-hosts.ts";

const object = (kind, name, spec) => ({ apiVersion: "envop.dev/v1alpha1", kind, metadata: { name }, spec });
const onHost = (name, spec) => object("Environment", name, { ...demoHost(), ...spec });
const stream = (objects) => objects.map((each) => JSON.stringify(each)).join("\n---\n");
const fromSecret = { env: [{ name: "TOKEN", valueFrom: { secretKeyRef: { name: "token", key: "value" } } }] };

/** Helm 4's --wait asks kstatus, the library that Flux uses, about each object. */
async function releaseOf(context, { namespace }, objects) {
  const chart = await mkdtemp(join(tmpdir(), "envop-chart-"));
  context.onTestFinished(() => rm(chart, { recursive: true }));
  await mkdir(join(chart, "templates"));
  await writeFile(join(chart, "Chart.yaml"), "{ apiVersion: v2, name: work, version: 1.0.0 }");
  await writeFile(join(chart, "templates/all.yaml"), stream(objects));
  return (...flags) => run("helm", ["-n", namespace, "upgrade", "--install", "work", chart, ...flags]);
}

async function healthOf({ namespace }, kind, name) {
  return (await argoHealthOf(await api.get(kind, { namespace, name }))).status;
}

describe.concurrent("GitOps", () => {
  test("whatever has come to rest is current to kstatus, and healthy or suspended to Argo CD", async (context) => {
    const space = await newNamespace(context);
    const names = ["ready", "suspended", "retiring", "destroyed"];
    const helm = await releaseOf(context, space, [
      ...names.map((name) => onHost(name, { lifetime: { retireGrace: name === "destroyed" ? "0s" : "1h" } })),
      object("EnvironmentTemplate", "pool", { environment: demoHost(), warm: 1 }),
      object("EnvironmentTemplate", "plain", {}),
    ]);
    const isCurrent = async () => expect(await helm("--wait", "--timeout=180s")).toMatchObject({ code: 0 });
    await isCurrent();
    const environments = names.map(space.environment);
    for (const each of environments) expect((await each.get()).status.phase).toBe("Ready");
    expect((await api.get(kinds.templates, { namespace: space.namespace, name: "pool" })).status.ready).toBe(1);

    const [, suspended, retiring, destroyed] = environments;
    await Promise.all([suspended.annotate("suspend"), retiring.annotate("retire"), destroyed.annotate("retire")]);
    await Promise.all([suspended.reason("Suspended"), retiring.phase("Retiring"), destroyed.phase("Destroyed")]);
    await isCurrent();
    const healths = await Promise.all(names.map((name) => healthOf(space, kinds.environments, name)));
    expect(healths).toEqual(["Healthy", "Suspended", "Healthy", "Healthy"]);
    expect(await healthOf(space, kinds.templates, "pool")).toBe("Healthy");
    expect(await healthOf({}, kinds.backends, "demo-ssh")).toBe("Healthy");
  });

  test("what waits, is unreachable or is being destroyed is in progress; the failed and the deleted are so called", async (context) => {
    const space = await newNamespace(context);
    const gate = `/tmp/${space.namespace}`;
    context.onTestFinished(() => onDemoHost(`touch ${gate}`));
    const teardown = { run: `until [ -e ${gate} ]; do sleep 1; done` };
    const down = { name: `${space.namespace}-down` };
    context.onTestFinished(() => api.delete(kinds.backends, down));
    const { ssh } = (await api.get(kinds.backends, { name: "demo-ssh" })).spec;
    const helm = await releaseOf(context, space, [
      onHost("waits", fromSecret),
      onHost("ends", { lifetime: { ttl: "1s", retireGrace: "0s" }, teardown }),
      onHost("fails", { setup: { run: "exit 1" } }),
      onHost("goes", { teardown }),
      // Nothing listens on port 1.
      object("EnvironmentBackend", down.name, {
        allowedNamespaces: [],
        ssh: { ...ssh, hosts: [{ ...ssh.hosts[0], address: "127.0.0.1", port: 1 }] },
      }),
    ]);
    await helm();
    const [waits, ends, fails, goes] = ["waits", "ends", "fails", "goes"].map(space.environment);
    await Promise.all([waits.reason("ValueNotFound"), ends.phase("Destroying"), fails.failure(), goes.ready()]);
    await goes.startDelete();
    await eventually(async () => expect(await healthOf({}, kinds.backends, down.name)).toBe("Degraded"));
    // On a busy machine, Helm's time can be up before it has looked.
    let seconds = 1;
    await eventually(async () => {
      const { stderr } = await helm("--wait", `--timeout=${(seconds *= 2)}s`);
      expect(stderr).toMatch(/waits.*InProgress/);
      expect(stderr).toMatch(/ends.*InProgress/);
      expect(stderr).toMatch(/fails.*Failed/);
      expect(stderr).toMatch(/goes.*Terminating/);
      expect(stderr).toMatch(/-down.*InProgress/);
    });
    for (const name of ["waits", "goes"]) expect(await healthOf(space, kinds.environments, name)).toBe("Progressing");
    const failed = await fails.get();
    expect(await argoHealthOf(failed)).toEqual({
      status: "Degraded",
      message: "SetupFailed: setup exited with code 1",
    });

    const unseen = [
      { status: undefined },
      { metadata: { generation: 2 } },
      { metadata: { generation: 1, deletionTimestamp: "2030-01-01T00:00:00Z" } },
    ];
    for (const change of unseen) expect((await argoHealthOf({ ...failed, ...change })).status).toBe("Progressing");
  });

  test("the health check is a patch that kubectl can apply", async (context) => {
    const space = await newNamespace(context);
    await space.kubectl("create", "configmap", "argocd-cm");
    const { data } = JSON.parse(
      await space.kubectl("patch", "configmap", "argocd-cm", "--patch-file", healthFile, "-ojson"),
    );
    expect(Object.values(data)).toEqual(Array(3).fill(expect.stringContaining("Progressing")));
  });

  test("objects can be applied in the worst order, and then show no drift", async (context) => {
    const space = await newNamespace(context);
    const { namespace } = space;
    const serverSide = (verb, objects) =>
      succeed("kubectl", ["-n", namespace, verb, "--server-side", "--field-manager=gitops", "-f-"], stream(objects));
    const { ssh } = (await api.get(kinds.backends, { name: "demo-ssh" })).spec;
    const objects = [
      object("Environment", "work", { templateName: "app", ...fromSecret, branch: "work" }),
      object("EnvironmentTemplate", "app", { environment: { ...example, ...demoHost({ backendName: namespace }) } }),
      object("EnvironmentBackend", namespace, { allowedNamespaces: [namespace], ssh }),
      { apiVersion: "v1", kind: "Secret", metadata: { name: "token" }, data: { value: "eA==" } },
    ];
    context.onTestFinished(() => api.delete(kinds.backends, { name: namespace }));
    const environment = space.environment("work");
    for (const [index, each] of objects.entries()) {
      if (index > 0) {
        const isNamed = ({ message }) => message.includes(each.kind) && message.includes(each.metadata.name);
        const { phase, conditions } = await environment.until((_, ready) => isNamed(ready));
        expect([phase, conditions.at(-1).type]).toEqual(["Provisioning", "Reconciling"]);
      }
      await serverSide("apply", [each]);
    }
    await environment.ready();
    await environment.annotate("suspend");
    await environment.reason("Suspended");

    expect(await serverSide("diff", objects)).toBe("");
    await serverSide("apply", objects);
    const { metadata, spec, status } = await environment.get();
    expect([metadata.generation, spec, status.phase]).toEqual([1, objects[0].spec, "Suspended"]);
  });
});
