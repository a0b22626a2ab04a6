import { describe, expect, test } from "vitest";
import { MarkedObjects } from "../../providers/marked-objects.ts";
import { operator } from "../cluster/operator.ts";
import { api, eventually, kinds, newNamespace } from "./harness.ts";
import { allowed, operatorAccount } from "./rights.ts";
import { demoHost } from "./ssh-hosts.ts";
import { lightVm, vmTimeout } from "./vms.ts";

const isolation = "environment-operator-isolation";
const policyIn = ({ namespace }, name = isolation) => api.get(kinds.networkPolicies, { namespace, name });
/** Its pod is made, and costs nothing, since no node has room for it. */
const unscheduled = { provider: { repoCopy: { resources: { requests: { cpu: 1000 } } } } };

// The test cluster does not enforce policies, so these are the objects as the API server stored them.
describe.concurrent("the default NetworkPolicy", () => {
  test("is stored before any pod, once, and closes environments and link-local addresses", async (context) => {
    const space = await newNamespace(context);
    await space.quota({ "count/networkpolicies.networking.k8s.io": "0" });
    const environments = await Promise.all(["a", "b", "c"].map((name) => space.create(name, unscheduled)));
    for (const each of environments) expect((await each.reason("Rejected")).message).toContain(isolation);
    expect(await space.count()).toMatchObject({ pods: 0, claims: 0 });

    await space.kubectl("delete", "quota", "quota");
    await space.comesTo({ pods: 3, claims: 3, instances: 3 });
    const [{ metadata, spec }, ...others] = await space.list(kinds.networkPolicies);
    expect([metadata.generation, others]).toEqual([1, []]);
    expect(spec).toEqual({
      podSelector: expect.anything(),
      policyTypes: ["Ingress", "Egress"],
      egress: [
        { ports: ["UDP", "TCP"].map((protocol) => ({ protocol, port: 53 })) },
        {
          to: [
            { namespaceSelector: {} },
            { ipBlock: { cidr: "0.0.0.0/0", except: ["169.254.0.0/16"] } },
            { ipBlock: { cidr: "::/0", except: ["fe80::/10", "fd00:ec2::254/128", "fd20:ce::254/128"] } },
          ],
        },
      ],
    });
    expect(await selectedBy(space, spec)).toHaveLength(3);
  });

  test("is put back, and makes no hole in a namespace's own limit on egress", async (context) => {
    const space = await newNamespace(context);
    await space.create("work", unscheduled);
    const { metadata, spec } = await eventually(async () => (await policyIn(space)) ?? expect.fail());
    const becomes = (wanted) => eventually(async () => expect((await policyIn(space))?.spec).toEqual(wanted));
    await api.patch(kinds.networkPolicies, metadata, { spec: { ingress: [{}] } });
    await becomes(spec);
    await api.delete(kinds.networkPolicies, metadata);
    await becomes(spec);

    const own = await api.create(kinds.networkPolicies, {
      metadata: { namespace: space.namespace, name: "deny-egress" },
      spec: { podSelector: {}, policyTypes: ["Egress"] },
    });
    await becomes({ podSelector: spec.podSelector, policyTypes: ["Ingress"] });
    await api.delete(kinds.networkPolicies, own.metadata);
    await becomes(spec);
  });

  test("covers a VM, which only virt-api can reach by SSH", async (context) => {
    const space = await newNamespace(context);
    await space.create("vm", lightVm());
    const [pod] = await eventually(async () => {
      const pods = await space.list(kinds.pods);
      return pods.length > 0 ? pods : expect.fail();
    }, vmTimeout);
    const [closed, opened] = await Promise.all([
      policyIn(space),
      policyIn(space, "environment-operator-ssh-from-kubevirt"),
    ]);
    for (const { spec } of [closed, opened]) expect(await selectedBy(space, spec)).toEqual([pod.metadata.name]);
    const virtApi = {
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "kubevirt" } },
      podSelector: { matchLabels: { "kubevirt.io": "virt-api" } },
    };
    expect(opened.spec.ingress).toEqual([{ from: [virtApi], ports: [{ protocol: "TCP", port: 22 }] }]);
  });
});

/** The API server evaluates the selector. */
async function selectedBy({ namespace }, { podSelector: { matchLabels = {}, matchExpressions } }) {
  const labelSelector = [
    ...Object.entries(matchLabels).map((pair) => pair.join("=")),
    ...matchExpressions.map(({ key, operator }) => ({ Exists: key, DoesNotExist: `!${key}` })[operator]),
  ].join();
  return (await api.list(kinds.pods, { namespace, labelSelector })).items.map(({ metadata }) => metadata.name);
}

describe.concurrent("an Environment", () => {
  test("runs as no root, with no capability and no API token, whichever ServiceAccount it names", async (context) => {
    const space = await newNamespace(context);
    await space.kubectl("create", "serviceaccount", "deployer");
    const environment = await space.ready("work", { provider: { repoCopy: { serviceAccountName: "deployer" } } });
    const look = "id -u; grep -E '^(CapBnd|NoNewPrivs)' /proc/self/status | cut -f2; ls /var/run/secrets || echo none";
    expect((await environment.sh(look)).split("\n")).toEqual(["1000", "0000000000000000", "1", "none"]);
  });

  test("reaches no Secret, ConfigMap, volume, template or environment of another namespace", async (context) => {
    const [theirs, ours] = await Promise.all([newNamespace(context), newNamespace(context)]);
    const metadata = { namespace: theirs.namespace, name: "private" };
    await Promise.all([
      theirs.secret("private", { key: "value", password: "value" }),
      theirs.ready("private", demoHost()),
      api.create(kinds.configMaps, { metadata, data: { key: "value" } }),
      api.create(kinds.templates, { metadata, spec: { environment: demoHost() } }),
      api.create(kinds.claims, {
        metadata,
        spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } },
      }),
    ]);
    const reference = { name: "private", key: "key" };
    const specs = [
      { env: [{ name: "A", valueFrom: { secretKeyRef: reference } }] },
      { env: [{ name: "A", valueFrom: { configMapKeyRef: reference } }] },
      { source: { git: { url: "http://git.envop-demo.svc.cluster.local/example.git", secretName: "private" } } },
      { source: { volume: { claimName: "private" } } },
      { source: { environment: "private" } },
      { templateName: "private" },
    ];
    const tries = specs.map(async (spec, index) => {
      const environment = await ours.create(`try-${index}`, { ...demoHost(), ...spec });
      const { message } = await environment.until(
        (_, ready) => /"private"/.test(ready.message) && ready.reason !== "Provisioning",
      );
      expect(message).toMatch(/waiting|there is no|not/);
      expect((await environment.get()).status.firstReadyAt).toBeUndefined();
    });
    await Promise.all(tries);
    const across = { source: { environment: `${theirs.namespace}/private` } };
    await expect(ours.create("across", across)).rejects.toThrow("must be the name of a Kubernetes object");
  });

  test.for([
    [1, 200_000, "variable V0 is over the limit of 128 KiB"],
    [9, 120_000, "the variables together are over the limit of 1 MiB"],
  ])("with %i variables of %i bytes from a Secret is refused", async ([length, bytes, message], context) => {
    const space = await newNamespace(context);
    await space.secret("large", { value: "x".repeat(bytes) });
    const valueFrom = { secretKeyRef: { name: "large", key: "value" } };
    const env = Array.from({ length }, (_, index) => ({ name: `V${index}`, valueFrom }));
    const environment = await space.create("large", { ...demoHost(), env });
    expect(await environment.failure()).toMatchObject({ reason: "InvalidValue", message });
  });
});

describe.concurrent("RBAC", () => {
  const reading = ["list environments.envop.dev", "get environmenttemplates.envop.dev"];
  const using = [...reading, "create environments.envop.dev", "create pods/exec"];
  const editing = [...using, "update environmenttemplates.envop.dev", "patch environmenttemplates.envop.dev/scale"];
  const operatorOnly = ["update environments.envop.dev/status", "update environmenttemplates.envop.dev/status"];
  const everywhere = [...editing, "update environmentinstances.envop.dev", "update environmentbackends.envop.dev"];

  test.for([
    ["environment-operator-view", reading],
    ["view", reading],
    ["environment-operator-user", using],
    ["edit", editing],
    ["admin", editing],
  ])(
    "the role %s gives its rights in one namespace, and none over status or records",
    async ([role, rights], context) => {
      const { namespace, kubectl } = await newNamespace(context);
      await kubectl("create", "rolebinding", "role", `--clusterrole=${role}`, `--user=${namespace}`);
      await eventually(async () =>
        expect(await allowed(namespace, namespace, [...editing, ...operatorOnly])).toEqual(rights),
      );
      expect(await allowed(namespace, undefined, everywhere)).toEqual([]);
      if (role.startsWith("environment"))
        expect(await allowed(namespace, namespace, ["get secrets", "create pods"])).toEqual([]);
    },
  );

  test("the operator can list no tenant's Secrets, and change no role or namespace", async () => {
    const requests = [
      "list secrets",
      "watch secrets",
      "update secrets",
      "list configmaps",
      "create serviceaccounts/token",
    ];
    const more = [
      "create rolebindings.rbac.authorization.k8s.io",
      "patch namespaces",
      "update leases.coordination.k8s.io",
    ];
    expect(await allowed(operatorAccount, "default", ["get secrets", ...requests, ...more])).toEqual(["get secrets"]);
  });

  test("the operator's cache of pods holds no one else's", async (context) => {
    const over = new AbortController();
    context.onTestFinished(() => over.abort());
    const space = await newNamespace(context);
    await space.create("work", unscheduled);
    await space.comesTo({ pods: 1, claims: 1, instances: 1 });
    const { informer } = new MarkedObjects(api, kinds.pods);
    await informer.start(over.signal, () => {});
    const namespaces = informer.all().map(({ metadata }) => metadata.namespace);
    expect([namespaces.includes(space.namespace), namespaces.includes(operator.namespace)]).toEqual([true, false]);
  });

  test("the source cache has no API token", async () => {
    const labelSelector = "app.kubernetes.io/name=environment-operator-source-cache";
    const [{ spec }] = (await api.list(kinds.pods, { namespace: operator.namespace, labelSelector })).items;
    expect(spec.volumes.map(({ name }) => name)).toEqual(["cache", "tmp", "key"]);
  });
});
