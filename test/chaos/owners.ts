import type { Environment } from "../../crds/environment.ts";
import type { Instance } from "../../crds/instance.ts";
import { keptFromKey } from "../../crds/names.ts";
import type { Scene } from "./scene.ts";

/** Judges every version of every record and Environment that the campaign sees. */
export function watchOwners(scene: Scene): void {
  /** Notes a violation if `key` has ever been paired with another value. */
  function pairing(what: string): (key: string, value: string) => void {
    const pairs = new Map<string, string>();
    return (key, value) => {
      const first = pairs.getOrInsert(key, value);
      if (first !== value) scene.violations.add(`${key} had two ${what}: ${first} and ${value}`);
    };
  }
  const [ownerOfRecord, recordOfOwner, userOfMachine] = [pairing("owners"), pairing("instances"), pairing("users")];

  scene.instances.subscribe((current?: Instance, previous?: Instance) => {
    if (current?.spec.owner.namespace !== scene.namespace) return;
    const { owner, spare } = current.spec;
    const { name } = current.metadata;
    if (spare && previous && !previous.spec.spare) scene.violations.add(`${name} went back into its pool`);
    if (spare) return;
    if (previous?.spec.spare) scene.count("warm claims");
    ownerOfRecord(name, owner.name.replace(/-kept-\w+$/, ""));
    recordOfOwner(owner.name, name);
  });

  scene.environments.subscribe((current?: Environment) => {
    const handle = current?.status?.handle;
    if (!handle) return;
    const { podName, ssh } = handle.persisted as { podName?: string; ssh?: { virtualMachineInstance?: object } };
    const machine = JSON.stringify(podName ?? ssh?.virtualMachineInstance ?? handle.root);
    userOfMachine(machine, current.metadata.annotations?.[keptFromKey] ?? current.metadata.name);
  });
}
