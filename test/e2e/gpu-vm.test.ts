import { writeFile, mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { decodedEntries } from "../../kube/resources.ts";
import { canHaveVms, demoVm } from "../vm/demo-vm.ts";
import { api, eventually, example, kinds, kubectl, newNamespace, succeed } from "./harness.ts";
import { demoHost, onDemoHost } from "./ssh-hosts.ts";
import {
  dataVolumes,
  lightVm,
  namespaceWithBackend,
  nothingLeftOf,
  partsOf,
  virtualMachineInstances,
  virtualMachines,
  vmTimeout,
} from "./vms.ts";

const server = `require("http").createServer((_, response) => response.end(JSON.stringify({ name: "shell" }))).listen(18765)`;
const serving = { start: { run: `exec node -e '${server}'` }, serves: { port: 18_765 } };

describe.runIf(canHaveVms).concurrent("a KubeVirt VM", { timeout: 2 * vmTimeout }, () => {
  test("is made in its namespace, labelled and fenced, and leaves nothing", async (context) => {
    const space = await newNamespace(context);
    await space.secret("token", { value: "hunter2" });
    const files = [{ path: "/tmp/token", secretKeyRef: { name: "token", key: "value" } }];
    const environment = await space.create("work", {
      ...lightVm({ files }),
      ...example,
      ...serving,
      attribution: { team: "rl" },
    });
    const { handle } = await environment.ready(vmTimeout);
    expect(await environment.sh("git branch --show-current; cat /tmp/token")).toBe("main\nhunter2");

    const instance = await environment.instanceName();
    const parts = await partsOf(instance);
    expect(parts.map(({ metadata }) => metadata.labels["attribution.envop.dev/team"])).toEqual(Array(9).fill("rl"));
    const part = (kind) => parts.find((each) => each.kind === kind && each.metadata.namespace === space.namespace);
    // The test cluster does not enforce policies, so this is the object as the API server stored it.
    const { ingress, ...policy } = part("NetworkPolicy").spec;
    expect([policy, ingress[0]]).toEqual([
      { podSelector: { matchLabels: { "envop.dev/instance": instance } }, policyTypes: ["Ingress"] },
      { from: [{ podSelector: {} }], ports: [{ port: 18_765, protocol: "TCP" }] },
    ]);
    // The one private key that the namespace can read is a host key that the VM no longer has.
    const { userdata } = decodedEntries(part("Secret"));
    expect(userdata.match(/BEGIN OPENSSH PRIVATE KEY/g)).toHaveLength(1);
    expect(userdata).not.toContain(handle.persisted.ssh.hostKeys[0]);

    await environment.delete();
    expect(await partsOf(instance)).toEqual([]);
  });

  test("is reached by a user only if RBAC lets them forward its ports", async (context) => {
    const space = await newNamespace(context);
    const environment = await space.create("work", lightVm());
    await space.kubectl("create", "serviceaccount", "ada");
    const grant = async (name, rule) => {
      await space.apply({
        apiVersion: "rbac.authorization.k8s.io/v1",
        kind: "Role",
        metadata: { name },
        rules: [rule],
      });
      await space.kubectl("create", "rolebinding", name, `--role=${name}`, `--serviceaccount=${space.namespace}:ada`);
    };
    await grant("environments", {
      apiGroups: ["envop.dev"],
      resources: ["environments"],
      verbs: ["get", "list", "watch", "patch"],
    });
    const config = JSON.parse(await kubectl("config", "view", "--raw", "--output=json"));
    config.users[0].user = { token: await space.kubectl("create", "token", "ada") };
    await using folder = await mkdtempDisposable(join(tmpdir(), "envop-"));
    await writeFile(join(folder.path, "config"), JSON.stringify(config));
    const asAda = () => environment.plugin("exec", `--kubeconfig=${folder.path}/config`, "--", "id", "-un");

    await environment.ready(vmTimeout);
    expect((await asAda()).stderr).toContain('cannot get resource "virtualmachineinstances/portforward"');
    await grant("vms", {
      apiGroups: ["subresources.kubevirt.io"],
      resources: ["virtualmachineinstances/portforward"],
      verbs: ["get"],
    });
    await eventually(async () => expect(await asAda()).toMatchObject({ code: 0, stdout: "envop\n" }));
  });

  test("that is stopped from outside starts again on its disk, and one that is removed is Missing", async (context) => {
    const space = await newNamespace(context);
    const environment = await space.create("work", lightVm());
    const { handle } = await environment.ready(vmTimeout);
    const key = { namespace: space.namespace, name: await environment.instanceName() };
    await environment.sh("echo kept >note");

    await environment.through(
      () => api.patch(virtualMachines, key, { spec: { runStrategy: "Halted" } }),
      (_, ready) => ready.message.includes(`${key.name} was stopped`),
    );
    expect((await environment.ready()).handle.persisted.run).not.toBe(handle.persisted.run);
    expect(await environment.sh("cat note")).toBe("kept");

    await space.kubectl("delete", "virtualmachine", key.name);
    expect(await environment.failure()).toMatchObject({
      reason: "Missing",
      message: expect.stringContaining(`VirtualMachine ${space.namespace}/${key.name} has been deleted`),
    });
    expect(await space.list(virtualMachines)).toEqual([]);
  });

  test("whose disk is deleted is Missing, though KubeVirt makes a blank one", async (context) => {
    const space = await newNamespace(context);
    const environment = await space.create("work", lightVm());
    await environment.ready(vmTimeout);
    await environment.patch({ state: "Suspended" });
    await environment.reason("Suspended");
    const [{ metadata }] = await space.list(kinds.claims);
    await api.delete(kinds.claims, metadata);
    await eventually(async () => expect((await space.list(kinds.claims))[0].metadata.uid).not.toBe(metadata.uid));

    await environment.patch({ state: "Running" });
    expect(await environment.failure()).toMatchObject({
      reason: "Missing",
      message: expect.stringContaining("disk"),
    });
    expect(await space.list(virtualMachineInstances)).toEqual([]);
  });

  test("whose guest does not see its GPUs fails, and is ended", async (context) => {
    const space = await newNamespace(context);
    const environment = await space.create("work", lightVm({ gpus: 2, gpuType: "imaginary" }));
    expect(await environment.failure(vmTimeout)).toMatchObject({
      reason: "GpusMissing",
      message: expect.stringContaining("sees 0 of 2 GPUs"),
    });
    await nothingLeftOf(await environment.instanceName());
  });

  test("waits for a node with its GPU, and says so", async (context) => {
    const { space, vm } = await namespaceWithBackend(context, {
      gpus: [{ type: "h100", deviceName: "example.com/h100" }],
    });
    const environment = await space.create("work", vm({ gpus: 1 }));
    expect(await environment.reason("NoCapacity", vmTimeout)).toMatchObject({
      phase: "Provisioning",
      message: expect.stringContaining("Insufficient example.com/h100"),
    });
    const instance = await environment.instanceName();
    await environment.delete();
    expect(await partsOf(instance)).toEqual([]);
  });

  test("waits for quota, and starts unaided once there is room", async (context) => {
    const space = await newNamespace(context);
    await space.quota({ pods: 0 });
    const environment = await space.create("work", lightVm());
    expect((await environment.reason("QuotaExceeded", vmTimeout)).message).toContain("exceeded quota");
    await space.kubectl("delete", "quota", "quota");
    await environment.ready();
  });

  test("whose image does not exist fails, and is ended", async (context) => {
    const images = [{ ...demoVm.images[1], source: { url: "docker://localhost/envop/nothing" } }];
    const { space, vm } = await namespaceWithBackend(context, { images });
    const environment = await space.create("work", vm());
    expect(await environment.failure(vmTimeout)).toMatchObject({
      reason: "ImagePullFailed",
      message: expect.stringContaining("manifest unknown"),
    });
    await nothingLeftOf(await environment.instanceName());
  });

  test("is not made on a claim that has its disk's name and is not its own", async (context) => {
    const space = await newNamespace(context);
    const files = [{ path: "/tmp/late", secretKeyRef: { name: "late", key: "value" } }];
    const environment = await space.create("work", lightVm({ files }));
    await environment.reason("ValueNotFound");
    const { metadata } = await api.create(kinds.claims, {
      metadata: { namespace: space.namespace, name: `${await environment.instanceName()}-disk` },
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    });
    await space.secret("late", { value: "" });
    expect((await environment.failure()).reason).toBe("NameConflict");
    await environment.delete();
    expect([await space.list(kinds.claims), await space.list(dataVolumes)]).toMatchObject([
      [{ metadata: { uid: metadata.uid } }],
      [],
    ]);
  });

  test("goes unaided with a namespace that holds every kind of environment and their Secrets", async (context) => {
    const space = await newNamespace(context);
    await space.secret("token", { value: "hunter2" });
    const secretKeyRef = { name: "token", key: "value" };
    const common = { ...example, env: [{ name: "TOKEN", valueFrom: { secretKeyRef } }], teardown: { run: "true" } };
    const all = await Promise.all([
      space.create("pod", common),
      space.create("host", { ...common, ...demoHost() }),
      space.create("vm", { ...common, ...serving, ...lightVm({ files: [{ path: "/tmp/token", secretKeyRef }] }) }),
    ]);
    const [, { handle }] = await Promise.all(all.map((environment) => environment.ready(vmTimeout)));
    await Promise.all(all.map((environment) => environment.sh("echo unsaved >note")));
    const instances = await Promise.all(all.map((environment) => environment.instanceName()));

    await succeed("kubectl", ["delete", "namespace", space.namespace, "--timeout=300s"]);
    expect((await Promise.all(instances.map(partsOf))).flat()).toEqual([]);
    expect(await onDemoHost(`test -e ${handle.root} || echo gone`)).toBe("gone");
    await eventually(async () => expect(await space.instances()).toEqual([]));
  });
});
