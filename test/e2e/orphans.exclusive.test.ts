import { expect, test } from "vitest";
import { orphanReportName, orphanRequestKey } from "../../crds/orphans.ts";
import { sweep } from "../../operator/orphans/sweep.ts";
import { Machines } from "../../providers/repo-copy/machines.ts";
import { repoCopy } from "../../providers/repo-copy/repo-copy.ts";
import { Api } from "../../kube/api.ts";
import { operator } from "../cluster/operator.ts";
import { api, eventually, kinds, kubectl, never, newNamespace, nothing, removeByForce } from "./harness.ts";
import { operatorLog, withoutOperator } from "./operator-control.ts";
import { demoHost, onDemoHost } from "./ssh-hosts.ts";

const report = { namespace: operator.namespace, name: orphanReportName };

test("only what bears our mark and has no owner is reported; it is stopped, and deleted when the admin asks", async (context) => {
  const space = await newNamespace(context);
  const start = { run: `exec -a ${space.namespace} sleep 600` };
  const [inPod, onHost, vanished, owned] = await Promise.all([
    space.ready("pod"),
    space.ready("host", { ...demoHost(), start }),
    space.ready("vanished"),
    space.ready("owned"),
  ]);
  const names = await Promise.all([inPod, onHost, vanished, owned].map((each) => each.instanceName()));
  const records = await space.instances();
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } };
  for (const [name, labels] of [
    ["anothers", { "envop.dev/instance": "anothers", "envop.dev/installation": "other" }],
    ["unmarked", {}],
  ]) {
    await api.create(kinds.claims, { metadata: { namespace: space.namespace, name, labels }, spec });
  }

  await withoutOperator(async () => {
    for (const environment of [inPod, onHost, vanished])
      await removeByForce(kinds.environments, await environment.get());
    for (const record of records)
      if (names.slice(0, 2).includes(record.metadata.name)) await removeByForce(kinds.instances, record);

    // The sweep at the next start must get past a hand edit.
    await api.patch(kinds.configMaps, report, {
      metadata: { annotations: { [orphanRequestKey]: "now" } },
      data: { report: "{" },
    });

    // If the owners cannot be listed, nothing is an orphan.
    const blind = Object.assign(new Api(api.connection), {
      list: (kind) => (kind === kinds.environments ? Promise.reject(new Error("no list")) : api.list(kind)),
    });
    const parts = {
      api: blind,
      providers: [repoCopy(new Machines(api), "")],
      installation: records[0].spec.installation,
      signal: never,
    };
    await expect(sweep(parts)).rejects.toThrow("no list");
    expect((await space.count()).pods).toBe(3);
  });

  await eventually(async () => expect((await api.get(kinds.configMaps, report)).data.report).toContain(names[0]));
  const listed = async (...flags) => (await kubectl("env", "orphans", ...flags)).match(/^\S+(?=:$)/gm) ?? [];
  await eventually(async () => expect(await listed()).toEqual(expect.arrayContaining(names.slice(0, 3))));
  expect((await listed()).filter((name) => [names[3], "anothers", "unmarked"].includes(name))).toEqual([]);
  expect(await operatorLog()).toMatch(new RegExp(`${names[0]}.*has no owner`));
  await space.comesTo({ pods: 1, claims: 5, instances: 2 });
  expect(await onDemoHost(`pgrep -f '^${space.namespace}' || ls -d envop/${names[1]}`)).toBe(`envop/${names[1]}`);

  await expect(listed("--delete", ...names)).rejects.toThrow(`error: ${names[3]} is not an orphan`);
  await space.comesTo({ ...nothing, pods: 1, claims: 3, instances: 1 });
  expect(await onDemoHost("ls envop")).not.toContain(names[1]);
  await owned.sh("true");
});
