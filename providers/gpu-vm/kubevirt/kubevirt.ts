import { setTimeout as sleep } from "node:timers/promises";
import { PermanentError, TransientError } from "../../../base/errors.ts";
import type { Api } from "../../../kube/api.ts";
import { type Call, inStep } from "../../progress.ts";
import type { Subject } from "../../provider.ts";
import type { ServedPorts } from "../../served-ports.ts";
import type { Launch, Vm, VmBackend } from "../backend.ts";
import { sshPort } from "../site.ts";
import { choose } from "./choose.ts";
import { delayOf } from "./delay.ts";
import { inspectCluster } from "./inspect.ts";
import { type Details, keysOf, machineManifest, seedManifest, sshFromVirtApi } from "./manifests.ts";
import { KubevirtObjects } from "./objects.ts";
import { viaVirtApi } from "./port-forward.ts";
import type { VirtualMachine, VirtualMachineInstance } from "./resources.ts";

/** A start or stop that takes longer than this is worth explaining. */
const ordinaryWaitMs = 3000;

/** Looks often at first, and every five seconds in a long wait for capacity. */
function pause(since: number, signal: AbortSignal): Promise<void> {
  return sleep(Math.min(200 + (Date.now() - since) / 20, 5000), undefined, { signal });
}

function isRunning(machine: VirtualMachine, run: VirtualMachineInstance | undefined): run is VirtualMachineInstance {
  const isMeantTo = machine.spec.runStrategy !== "Halted" && machine.status?.printableStatus !== "Paused";
  return isMeantTo && run?.status?.phase === "Running" && !run.metadata.deletionTimestamp;
}

export function kubevirt(api: Api, ports: ServedPorts): VmBackend<Details> {
  const objects = new KubevirtObjects(api);
  const { machines, runs, disks, claims, seeds } = objects;

  const expose = ({ subject }: Vm, call: Call): Promise<string | undefined> => ports.open(subject, call);

  /** The machine, or else what has been lost. */
  async function intact(subject: Subject, hasRun: boolean): Promise<VirtualMachine | string> {
    const { machine: key, disk } = keysOf(subject);
    const machine = await machines.find(key, subject.mark);
    if (!machine || machine.metadata.deletionTimestamp) return `${machines.describe(key)} has been deleted`;
    if (hasRun && !(await objects.hasUsedDisk(subject)))
      return `the VM's disk, ${claims.describe(disk)}, has been deleted`;
    return machine;
  }

  async function ensureMachine(subject: Subject, launch: Launch<Details>, call: Call): Promise<VirtualMachine> {
    const found = await intact(subject, !launch.mayCreate);
    if (typeof found !== "string") return found;
    if (!launch.mayCreate) throw new PermanentError("Missing", found);
    const { machine, disk, seed } = keysOf(subject);
    await machines.remove(machine, subject.mark, call);
    // KubeVirt would use whatever has these names.
    await Promise.all([
      disks.refuseForeign(disk, subject.mark),
      claims.refuseForeign(disk, subject.mark),
      seeds.refuseForeign(seed, subject.mark),
    ]);
    call.signal.throwIfAborted();
    return machines.ensure(machineManifest(subject, launch.details, launch.size), subject.mark);
  }

  async function start(subject: Subject, launch: Launch<Details>, call: Call): Promise<VirtualMachineInstance> {
    const { mark } = subject;
    const keys = keysOf(subject);
    for (const began = Date.now(); ; await pause(began, call.signal)) {
      const machine = await ensureMachine(subject, launch, call);
      if (!(await seeds.find(keys.seed, mark)))
        await seeds.ensure(seedManifest(subject, machine, launch.userData), mark);
      await objects.setRunStrategy(machine, "Always");
      const run = await runs.find(keys.machine, mark);
      if (isRunning(machine, run)) return run;
      const { reason, message, hopeless } = delayOf(machine, await disks.find(keys.disk, mark));
      if (hopeless) throw new PermanentError(reason, message);
      if (Date.now() - began > ordinaryWaitMs) call.progress.waiting(reason, message);
    }
  }

  return {
    async choose(request) {
      const choice = choose(request);
      const { ready, message } = await inspectCluster(api);
      if (!ready) throw new TransientError("BackendNotReady", `waiting for KubeVirt: ${message}`);
      return choice;
    },

    async ensureRunning(vm, launch, call) {
      const { subject, backend } = vm;
      await ports.isolation.ensure(subject.namespace, sshFromVirtApi(backend.spec.kubevirt?.installedIn));
      // First, since an image may start its server as it boots.
      if (subject.servedPort !== undefined) await expose(vm, call);
      const run = await inStep(call, "vm", "Start the VM", () => start(subject, launch, call));
      if (launch.mayCreate) await objects.noteDiskUsed(subject);
      const { machine } = keysOf(subject);
      const ssh = { address: `${machine.name}.${machine.namespace}`, port: sshPort, virtualMachineInstance: machine };
      return { ssh, run: run.metadata.uid };
    },

    async find({ subject }) {
      const machine = await intact(subject, subject.hasFiles);
      if (typeof machine === "string") {
        const diskRemains = await objects.hasUsedDisk(subject);
        const rescue = diskRemains
          ? `; copy what you need from ${claims.describe(keysOf(subject).disk)} if that stays`
          : "";
        return { state: "missing", message: machine + rescue, diskRemains };
      }
      const run = await runs.find(machine.metadata, subject.mark);
      if (isRunning(machine, run)) return { state: "running", run: run.metadata.uid };
      const how = machine.status?.printableStatus === "Paused" ? "paused" : "stopped";
      return { state: "stopped", cause: `${machines.describe(machine.metadata)} was ${how}` };
    },

    async stop({ subject }, call) {
      const { machine: key } = keysOf(subject);
      for (const began = Date.now(); ; await pause(began, call.signal)) {
        const machine = await machines.find(key, subject.mark);
        if (!machine) return runs.remove(key, subject.mark, call);
        await objects.setRunStrategy(machine, "Halted");
        if (!(await runs.find(key, subject.mark))) return;
        if (Date.now() - began > ordinaryWaitMs)
          call.progress.waiting("StillPresent", `${machines.describe(key)} is shutting down`);
      }
    },

    async attribute({ subject }) {
      await Promise.all([objects.attribute(subject), ports.attribute(subject)]);
    },

    async terminate({ subject }, call) {
      await objects.remove(subject, call);
      await ports.close(subject, call);
    },

    async list(_, { installation, machinesOnly }) {
      if (machinesOnly) return objects.listMachines(installation);
      const lists = [objects.listMachines(installation), objects.listDisks(installation), ports.list(installation)];
      return (await Promise.all(lists)).flat();
    },

    dial: (subject) => viaVirtApi(api.connection, keysOf(subject).machine, sshPort),
    expose,
    inspect: () => inspectCluster(api),
  };
}
