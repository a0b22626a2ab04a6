import type { Backend, BackendKind } from "../../crds/backend.ts";
import type { GpuVmOptions } from "../../crds/gpu-vm.ts";
import type { Dial } from "../host/ssh/target.ts";
import type { Call } from "../progress.ts";
import type { BackendReport, MarkedResource, Subject } from "../provider.ts";
import type { SshRoute } from "../ssh-access/route.ts";

export type VmKind = Exclude<BackendKind, "ssh">;

export interface Size {
  gpus: number;
  gpuType?: string | undefined;
  cpu: number;
  memoryBytes: number;
  diskBytes: number;
}

export interface VmRequest {
  subject: Subject<GpuVmOptions>;
  backend: Backend;
  /** The name of one of the back end's images. */
  image: string;
  size: Size;
}

export interface Choice<Details> {
  /** Stored as JSON, so that later edits of the back end do not change the VM. */
  details: Details;
  /** What will be made, for people. */
  resources: string[];
  /** The disk is raised to this. */
  imageBytes?: number | undefined;
}

/** What a back end must not forget in a crash. It is stored beside the VM's keys, and goes after `terminate`. */
export interface Notes {
  read(): unknown;
  /** Resolves once stored. It fails if another writer came first. */
  write(notes: unknown): Promise<void>;
}

/** An instance's VM, which need not exist. For an orphan, the subject has only its mark and namespace. */
export interface Vm {
  subject: Subject<GpuVmOptions>;
  backend: Backend;
  notes: Notes;
}

export interface Launch<Details> {
  details: Details;
  size: Size;
  /** A cloud-config. It holds a private key, and is the same in every call. */
  userData: string;
  /** False once the VM has booted. One that is then gone is a PermanentError, Missing, and is never replaced. */
  mayCreate: boolean;
}

/** Where a user's client finds the VM's sshd. */
export type SshAddress = Omit<SshRoute, "user" | "hostKeys">;

export interface RunningVm {
  ssh: SshAddress;
  /** Differs after a stop and a start. Needed only where those can change the address. */
  run?: string | undefined;
  /** More for the handle's `persisted`. It stays the same while the VM runs. */
  persisted?: Record<string, unknown>;
}

export type VmState =
  | { state: "running"; /** As in RunningVm. */ run?: string | undefined }
  /** Also while it is stopping, or starting again. */
  | { state: "stopped"; cause: string }
  | { state: "missing"; message: string; /** As in Presence. */ diskRemains?: boolean };

export interface VmResource extends Omit<MarkedResource, "placement"> {
  /** Differs whenever the VM has stopped, started or been replaced. */
  revision?: string | undefined;
}

/**
 * One kind of service that runs VMs. It uses and removes only what bears the subject's mark. Lack of room is a
 * TransientError, NoCapacity or QuotaExceeded.
 */
export interface VmBackend<Details = unknown> {
  /** Refuses, with a PermanentError, what cannot be hosted and options that it would ignore. It makes nothing. */
  choose(request: VmRequest, call: Call): Promise<Choice<Details>>;
  /** Makes or starts the VM, and resolves once it runs. The guest may still be booting. */
  ensureRunning(vm: Vm, launch: Launch<Details>, call: Call): Promise<RunningVm>;
  /** It says missing only when that can be trusted, and otherwise throws. */
  find(vm: Vm, call: Call): Promise<VmState>;
  /** Resolves once no compute is held. The disk stays. With no VM, it does nothing. */
  stop(vm: Vm, call: Call): Promise<void>;
  /** Resolves once all that it made for the instance is seen to be gone. */
  terminate(vm: Vm, call: Call): Promise<void>;
  /** All that bears the installation's mark. With `machinesOnly`, which is asked often, the VMs are enough. */
  list(backend: Backend, scope: { installation: string; machinesOnly: boolean }, call: Call): Promise<VmResource[]>;
  /** The operator's own way to the VM's sshd. By default, the same as a user's. */
  dial?(subject: Subject): Dial;
  /** As `Provider.expose`. */
  expose(vm: Vm, call: Call): Promise<string | undefined>;
  /** As `Provider.attribute`. */
  attribute(vm: Vm, call: Call): Promise<void>;
  inspect(backend: Backend, call: Call): Promise<BackendReport>;
  /** The back end has been deleted. */
  forget?(name: string): void;
}

/** A kind is loaded when it is first used. */
export type VmKinds = Partial<Record<VmKind, () => VmBackend | Promise<VmBackend>>>;
