import { CreateTagsCommand, type Instance } from "@aws-sdk/client-ec2";
import { TransientError } from "../../../base/errors.ts";
import { attributionPrefix } from "../../../crds/names.ts";
import type { Backends } from "../../backends.ts";
import type { Call } from "../../progress.ts";
import type { Vm, VmBackend } from "../backend.ts";
import { sshPort } from "../site.ts";
import { type Account, Accounts } from "./account.ts";
import { choose, type Ec2Details, networkOf } from "./choose.ts";
import { type Clock, wallClock } from "./clock.ts";
import { Errand } from "./errand.ts";
import { InstanceTypes } from "./instance-types.ts";
import { isAlive } from "./inventory.ts";
import { listMarked } from "./list.ts";
import { ensureRunning, find, runOf, stop } from "./power.ts";
import { setRules } from "./security-group.ts";
import { tagsFor } from "./tags.ts";
import { terminate } from "./terminate.ts";

export function ec2Backend(backends: Backends, clock: Clock = wallClock): VmBackend<Ec2Details> {
  const accounts = new Accounts(backends);
  const instanceTypes = new InstanceTypes(clock);
  const errandFor = (vm: Vm, call: Call): Errand => new Errand(accounts.of(vm.backend), vm, clock, call);

  return {
    choose(request, { signal }) {
      const account = accounts.of(request.backend);
      return choose(account, () => instanceTypes.of(account, signal), request, signal);
    },

    async ensureRunning(vm, launch, call) {
      const errand = errandFor(vm, call);
      const instance = await ensureRunning(errand, launch);
      return {
        ssh: { address: addressOf(errand.account, instance), port: sshPort },
        run: runOf(instance),
        persisted: {
          instanceId: instance.InstanceId,
          instanceType: instance.InstanceType,
          zone: instance.Placement?.AvailabilityZone,
        },
      };
    },

    find: (vm, call) => find(errandFor(vm, call)),
    stop: (vm, call) => stop(errandFor(vm, call)),
    terminate: (vm, call) => terminate(errandFor(vm, call)),
    list: (backend, scope, { signal }) => listMarked(accounts.of(backend), scope, signal),

    async expose(vm, call) {
      const errand = errandFor(vm, call);
      for (const group of await errand.inventory.securityGroups()) await setRules(errand, group);
      const { servedPort } = vm.subject;
      return servedPort ? `http://${addressOf(errand.account, (await errand.look()).alive)}:${servedPort}` : undefined;
    },

    async attribute(vm, call) {
      const { account, inventory } = errandFor(vm, call);
      const Tags = tagsFor(vm.subject).filter(({ Key }) => Key?.startsWith(attributionPrefix));
      const Resources = [
        ...(await inventory.instances()).filter(isAlive).map(({ InstanceId }) => InstanceId),
        ...(await inventory.volumes()).map(({ VolumeId }) => VolumeId),
        ...(await inventory.securityGroups()).map(({ GroupId }) => GroupId),
        ...(await inventory.spotRequests()).map(({ SpotInstanceRequestId }) => SpotInstanceRequestId),
      ].filter((id) => id !== undefined);
      if (Resources.length > 0)
        await account.change("tag the VM", (client) => client.send(new CreateTagsCommand({ Resources, Tags })));
    },

    async inspect(backend, { signal }) {
      const account = accounts.of(backend);
      const zones = new Set((await networkOf(account, signal)).subnets.map(({ zone }) => zone));
      return { ready: true, message: `EC2 answers, with subnets in ${[...zones].join(", ")}` };
    },

    forget(name) {
      accounts.forget(name);
      instanceTypes.forget(name);
    },
  };
}

/** A VM that was launched before the back end went public has only its private address. */
function addressOf({ spec }: Account, instance: Instance | undefined): string {
  const address = (spec.address === "Public" && instance?.PublicIpAddress) || instance?.PrivateIpAddress;
  if (address) return address;
  throw new TransientError("MachineStarting", "waiting for the EC2 instance to have an address");
}
