import { expect, test } from "vitest";
import { canHaveVms } from "../vm/demo-vm.ts";
import { card, podWithNode, serves, serving } from "./cards.ts";
import { eventually, kinds, newNamespace, nothing, sleep } from "./harness.ts";
import { operatorKiller } from "./operator-control.ts";
import { lightVm, machinesEverIn, nothingLeftOf, virtualMachines, vmTimeout } from "./vms.ts";

const wrongCards = [
  [{ start: serving({ ...card, name: "other" }) }, 'is named "other", not "shell"'],
  [{ start: serving({ name: "shell", url: "/agentenv" }) }, 'lacks the tools "run"'],
];
const machines = [
  {
    kind: "pod",
    spec: podWithNode,
    faults: [[{ start: serving() }, "answered 404"], ...wrongCards],
    podOf: (instance) => instance,
    state: "/workspace/.envop",
  },
  {
    kind: "vm",
    spec: lightVm,
    faults: [[{}, "no environment card on port 18765"], ...wrongCards],
    podOf: (instance) => `virt-launcher-${instance}`,
    state: "/workspace/state",
  },
].filter(({ kind }) => kind === "pod" || canHaveVms);

test(
  "with no card, a wrong name or a missing tool, the first deadline holds through a restart, and the pod or VM ends for good",
  { timeout: 2 * vmTimeout },
  async (context) => {
    const [space, kill] = await Promise.all([newNamespace(context), operatorKiller(context)]);
    // The stand-in is built for the first VM, which must not take up the deadline of the pods.
    if (canHaveVms) await (await (await newNamespace(context)).create("first", lightVm())).ready(vmTimeout);
    const vms = canHaveVms && machinesEverIn(space, context);
    const creations = machines.flatMap(({ kind, spec, faults, podOf, state }) =>
      faults.map(async ([fault, cause], n) => {
        const wanted = { ...(await spec()), ...fault, serves: { ...serves, port: 18_765, timeout: "45s" } };
        const environment = await space.create(`${kind}-${n}`, wanted);
        await environment.reason("NotServing");
        const instance = await environment.instanceName();
        const read = () => space.exec(podOf(instance), "sh", "-c", `cat ${state}/serves-*.deadline`);
        return { environment, cause, instance, read, first: n === 0 && (await read()) };
      }),
    );
    const all = await Promise.all(creations);
    const podUids = async () => (await space.list(kinds.pods)).map(({ metadata }) => metadata.uid);
    const podsBefore = await podUids();

    await kill();
    // A machine can be asked until it is ended, and never has another answer.
    const [seenPods, watched] = [new Set(podsBefore), all.filter(({ first }) => first)];
    const answers = watched.map(async ({ environment, read, first }) => {
      const seen = new Set([first]);
      await eventually(async () => {
        await read().then(
          (value) => seen.add(value),
          () => {},
        );
        for (const uid of await podUids()) seenPods.add(uid);
        await sleep(2000);
        expect((await environment.get()).status.phase).toBe("Failed");
      });
      return seen.size;
    });
    expect([await Promise.all(answers), [...seenPods]]).toEqual([machines.map(() => 1), podsBefore]);

    for (const { environment, cause, instance } of all) {
      const failure = { reason: "NotServing", message: expect.stringContaining(cause) };
      expect(await environment.failure()).toMatchObject(failure);
      if (vms) await nothingLeftOf(instance);
    }
    await space.comesTo({ ...nothing, instances: all.length });
    expect(await space.list(kinds.services)).toEqual([]);
    if (!vms) return;
    await sleep(2000);
    expect([vms.uids.size, await space.list(virtualMachines)]).toEqual([3, []]);
  },
);
