import { PermanentError } from "../../base/errors.ts";
import type { Backend } from "../../crds/backend.ts";
import type { VmBackend, VmKind, VmKinds } from "./backend.ts";

/** The kinds of VM back end that this operator has, each loaded once. */
export class Kinds {
  readonly names: VmKind[];
  readonly #loaders: VmKinds;
  readonly #loaded = new Map<VmKind, Promise<VmBackend>>();

  constructor(loaders: VmKinds) {
    this.#loaders = loaders;
    this.names = Object.keys(loaders) as VmKind[];
  }

  nameOf({ spec }: Backend): VmKind | undefined {
    return this.names.find((name) => spec[name]);
  }

  of(backend: Backend): Promise<VmBackend> {
    const name = this.nameOf(backend);
    const load = name && this.#loaders[name];
    if (!name || !load) {
      throw new PermanentError("InvalidBackend", `EnvironmentBackend "${backend.metadata.name}" does not run VMs`);
    }
    return this.#loaded.getOrInsertComputed(name, () => Promise.resolve(load()));
  }

  forget(backend: string): void {
    for (const loaded of this.#loaded.values()) loaded.then((kind) => kind.forget?.(backend)).catch(() => {});
  }
}
