import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Connection } from "../../kube/connection.ts";
import { podHost } from "../../providers/host/pod.ts";
import { signal } from "../host/rig.ts";
import { hostSuite } from "../host/suite.ts";
import { api, eventually, kinds, newNamespace, runningPod } from "./harness.ts";

const connection = Connection.load();
const runtimeClasses = { apiVersion: "node.k8s.io/v1", kind: "RuntimeClass", plural: "runtimeclasses" };
const securityContext = {
  runAsUser: 1000,
  runAsNonRoot: true,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ["ALL"] },
  seccompProfile: { type: "RuntimeDefault" },
};

let namespace;
let removeNamespace;
const hostOf = (name) => podHost(connection, { namespace, name, container: "main" });

beforeAll(async () => {
  ({ namespace } = await newNamespace({ onTestFinished: (remove) => (removeNamespace = remove) }));
  // Runtimes differ in how they start a command, so one pod has runc, and the others the cluster's default.
  await api.create(runtimeClasses, { metadata: { name: namespace }, handler: "runc" });
  const machines = [
    ["runc", process.env.WORKSPACE_IMAGE, namespace],
    ["debian", process.env.WORKSPACE_IMAGE],
    ["busybox", process.env.BUSYBOX_IMAGE],
  ];
  for (const [name, image, runtimeClassName] of machines) {
    const containers = [{ name: "main", image, securityContext, command: ["sleep", "3600"] }];
    const spec = { containers, runtimeClassName, terminationGracePeriodSeconds: 0 };
    await eventually(() => api.create(kinds.pods, { metadata: { namespace, name }, spec }));
  }
  await Promise.all(machines.map(([name]) => runningPod({ namespace, name })));
});
afterAll(() => Promise.all([removeNamespace?.(), api.delete(runtimeClasses, { name: namespace })]));

describe("a Debian container", () => {
  hostSuite({ kind: "pod", connect: () => hostOf("debian"), parts: ["files", "streams"] });
});

describe("a Debian container under runc", () => {
  hostSuite({ kind: "pod", connect: () => hostOf("runc"), parts: ["commands"] });
});

describe("a busybox container", () => {
  hostSuite({ kind: "pod", connect: () => hostOf("busybox"), parts: ["commands", "files"] });
});

test("a pod that does not exist is unreachable, and is named", async () => {
  const unreachable = { reason: "Unreachable", message: expect.stringContaining('"absent" not found') };
  await expect(hostOf("absent").exec(["true"], { signal })).rejects.toMatchObject(unreachable);
  await expect(hostOf("absent").forward(80)).rejects.toMatchObject(unreachable);
});
