import { expect, test } from "vitest";
import { leases } from "../../kube/lease.ts";
import { operator } from "../cluster/operator.ts";
import { api, eventually, kinds, kubectl, newNamespace } from "./harness.ts";
import { operatorLog } from "./operator-control.ts";
import { newTemplate } from "./pools.ts";
import { demoHost } from "./ssh-hosts.ts";

const { namespace } = operator;
const scrape = (pod) => kubectl("get", "--raw", `/api/v1/namespaces/${namespace}/pods/${pod}:8080/proxy/metrics`);

test("the leader's metrics and log tell of environments, by name and with no secret; a standby's do not", async (context) => {
  const space = await newNamespace(context);
  const value = crypto.randomUUID();
  await space.secret("token", { value });
  const env = [{ name: "TOKEN", valueFrom: { secretKeyRef: { name: "token", key: "value" } } }];
  const bad = await space.create("bad", { ...demoHost(), env, setup: { run: 'echo "refused $TOKEN"; exit 1' } });
  const pool = await newTemplate(space, { environment: demoHost(), warm: 1 });
  await Promise.all([bad.failure(), space.ready("cold", demoHost()), pool.full()]);
  await pool.claim("warm");

  const leader = (await api.get(leases, { namespace, name: "environment-operator" })).spec.holderIdentity;
  const { items } = await api.list(kinds.pods, {
    namespace,
    labelSelector: "app.kubernetes.io/name=environment-operator",
  });
  const standby = items.map(({ metadata }) => metadata.name).find((name) => name !== leader);
  expect((await scrape(standby)).match(/^envop_.*/gm)).toEqual(["envop_leader 0"]);
  await eventually(async () => {
    const nonZero = (await scrape(leader)).match(/^envop_\S+(?= [1-9])/gm);
    expect(nonZero).toEqual(
      expect.arrayContaining([
        "envop_leader",
        'envop_environments{phase="Ready",provider="sshHost"}',
        'envop_environments{phase="Failed",provider="sshHost"}',
        'envop_errors_total{reason="SetupFailed",provider="sshHost"}',
        'envop_time_to_ready_seconds_count{provider="sshHost",start="cold"}',
        'envop_time_to_ready_seconds_count{provider="sshHost",start="warm"}',
        `envop_pool_spares{tenant="${space.namespace}",template="pool",state="ready"}`,
        'envop_reconciles_total{result="ok"}',
      ]),
    );
  });

  await eventually(async () => {
    const log = await operatorLog();
    expect(log).not.toContain(value);
    const failure = { name: `${space.namespace}/bad`, reason: "SetupFailed", msg: expect.stringContaining("refused") };
    expect(log.split("\n").map((line) => JSON.parse(line))).toContainEqual(expect.objectContaining(failure));
  });
});
