import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { Informer } from "../../kube/informer.ts";
import { leases } from "../../kube/lease.ts";
import { operator, operatorPods } from "../cluster/operator.ts";
import { api, eventually, kinds, kubectl, newNamespace, succeed } from "./harness.ts";
import { installHelm3 } from "./helm3.ts";
import { operatorIsUp, operatorKiller } from "./operator-control.ts";
import { newTemplate } from "./pools.ts";
import { allowed, operatorAccount } from "./rights.ts";
import { demoHost, onDemoHost } from "./ssh-hosts.ts";
import { lightVm, nothingLeftOf, vmTimeout } from "./vms.ts";

const { namespace, name: release } = operator;
const chart = "charts/environment-operator";

const helm = (program, words, values) => succeed(program, ["-n", namespace, ...words], JSON.stringify(values));
const uidsOf = (objects) => objects.map(({ metadata }) => metadata.uid);

let values;
beforeAll(async () => {
  values = JSON.parse(await helm("helm", ["get", "values", release, "-ojson"]));
  return () => upgrade(values);
});

async function upgrade(wanted) {
  await helm(
    "helm",
    ["upgrade", "--install", release, chart, "--server-side=true", "--force-conflicts", "-f-"],
    wanted,
  );
  await kubectl("-n", namespace, "rollout", "status", "deployments");
  await operatorIsUp();
}

/** A copy of the chart whose Environment has no lifetime.afterDestroy. */
async function olderChart({ onTestFinished }) {
  const copy = await mkdtemp(join(tmpdir(), "envop-chart-"));
  onTestFinished(() => rm(copy, { recursive: true }));
  await cp(chart, copy, { recursive: true });
  const file = join(copy, "files/environments.yaml");
  const crd = parse(await readFile(file, "utf8"));
  delete crd.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.lifetime.properties.afterDestroy;
  await writeFile(file, stringify(crd, { version: "1.1" }));
  return copy;
}

test("uninstalling, installing an older chart and upgrading it change the CRD and no environment", async (context) => {
  const space = await newNamespace(context);
  const [environment, helm3] = await Promise.all([space.ready("work", { unsavedWork: "Discard" }), installHelm3()]);
  await environment.sh("echo mine >note");
  const everything = async () => {
    const lists = [kinds.environments, kinds.pods, kinds.claims, kinds.networkPolicies].map(space.list);
    const objects = (await Promise.all([...lists, space.instances()])).flat();
    return objects.map(({ metadata, status }) => [
      metadata.uid,
      metadata.deletionTimestamp,
      status?.phase,
      status?.containerStatuses?.[0].containerID,
    ]);
  };
  const before = await everything();
  const field = () =>
    kubectl("get", "crd", "environments.envop.dev", "-o", "jsonpath={..lifetime.properties.afterDestroy.type}");

  await helm("helm", ["uninstall", release]);
  await eventually(async () => expect(await operatorPods(api)).toEqual([]));
  // The leader may have lost its rights before it could release this. Nobody holds it now, so nobody need wait.
  await api.delete(leases, operator);
  expect(await everything()).toEqual(before);

  const older = await olderChart(context);
  await helm(helm3, ["install", release, older, "--wait", "-f-"], values);
  const operators = uidsOf(await operatorPods(api));
  expect(await field()).toBe("");
  await helm(helm3, ["upgrade", release, chart, "-f-"], values);
  expect([await field(), uidsOf(await operatorPods(api))]).toEqual(["string", operators]);

  // The new release has taken the environment up, and has no quarrel with it.
  await environment.patch({ lifetime: { ttl: "1h" } });
  expect(await environment.ready()).toHaveProperty("expiresAt");
  expect([await everything(), await environment.sh("cat note")]).toEqual([before, "mine"]);
  await environment.delete();
});

test(
  "confined to listed namespaces, it serves only those, and deleting one strands nothing",
  { timeout: 2 * vmTimeout },
  async (context) => {
    const [doomed, listed, unlisted] = await Promise.all([context, context, context].map(newNamespace));
    const over = new AbortController();
    context.onTestFinished(() => over.abort());
    const holders = [];
    const informer = new Informer(api, leases, { namespace });
    informer.subscribe((current) => holders.push(current.spec.holderIdentity));
    await informer.start(over.signal, () => {});

    await upgrade({ ...values, replicas: 2, namespaces: [doomed.namespace, listed.namespace] });
    // In the rolling upgrade, the Lease was released.
    await eventually(() => expect(holders.slice(1)).toContain(""));
    const requests = [
      "list pods",
      "create pods",
      "get secrets",
      "create pods/exec",
      "get configmaps",
      "list persistentvolumeclaims",
    ];
    const rights = [listed.namespace, unlisted.namespace, undefined].map((each) =>
      allowed(operatorAccount, each, requests),
    );
    expect(await Promise.all(rights)).toEqual([requests, [], []]);

    const pool = await newTemplate(doomed, { environment: demoHost(), warm: 1 });
    const ignored = await unlisted.create("work", demoHost());
    const environments = await Promise.all(
      [{}, demoHost(), lightVm()].map((spec, index) => doomed.create(`work-${index}`, spec)),
    );
    const [, { handle }] = await Promise.all(environments.map((each) => each.ready(vmTimeout)));
    await Promise.all(environments.map((each) => each.sh("echo unsaved >note")));
    await pool.full();
    const instances = await Promise.all(environments.map((each) => each.instanceName()));

    // Kubernetes removes a namespace's objects in no set order. This is the worst.
    await doomed.kubectl("delete", "rolebinding", "environment-operator-tenant");
    await eventually(async () => expect(await allowed(operatorAccount, doomed.namespace, requests)).toEqual([]));
    await kubectl("delete", "namespace", doomed.namespace, "--timeout=180s");
    await eventually(async () => expect(await doomed.instances()).toEqual([]));
    await Promise.all(instances.map(nothingLeftOf));
    expect(await onDemoHost(`[ -e ${handle.root} ] || echo gone`)).toBe("gone");

    // A standby starts its watches afresh, with one namespace missing. This Lease has to expire.
    const kill = await operatorKiller(context);
    await kill({ release: false });
    await listed.ready("after", demoHost());
    const { metadata, status } = await ignored.get();
    expect([metadata.finalizers, status]).toEqual([undefined, { observedGeneration: -1 }]);
    await ignored.delete();
  },
);
