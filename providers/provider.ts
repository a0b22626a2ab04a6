import type * as z from "zod";
import type { Backend, BackendKind } from "../crds/backend.ts";
import type { Source } from "../crds/source.ts";
import type { HostStatus } from "../crds/ssh.ts";
import type { Handle, Summary } from "../crds/environment-status.ts";
import type { Placement } from "../crds/instance.ts";
import type { Host } from "./host/host.ts";
import type { Call } from "./progress.ts";

/** Borne by every resource. It never changes, whoever owns the instance. */
export interface Mark {
  instance: string;
  installation: string;
}

/** What a provider is told of an instance. */
export interface Subject<Options = unknown> {
  mark: Mark;
  namespace: string;
  options: Options;
  source?: Source | undefined;
  branch?: string | undefined;
  /** Labels for all that is made, beside the mark. Their keys have our prefix. */
  attribution?: Record<string, string> | undefined;
  /** The port in `spec.serves`. */
  servedPort?: number | undefined;
  /** The details that `place` chose. */
  placement?: Record<string, unknown> | undefined;
  /** From the latest `provision` that led to Ready. */
  handle?: Handle | undefined;
  /** The instance has been Ready. If its storage is gone, that is Missing, and no cause to make a blank one. */
  hasFiles: boolean;
}

/** `running` is about the handle's machine: it is false if that has stopped, restarted or been replaced. */
export type Presence =
  | {
      state: "present";
      running: boolean;
      /** Why it is not running. */
      cause?: string;
      /** If the way to the machine has changed. */
      handle?: Handle;
    }
  | {
      state: "missing";
      message: string;
      /** The machine is lost, but a disk is still there to be rescued by hand. */
      diskRemains?: boolean;
    };

/** With the mark, `namespace` and `placement` make a subject that `suspend` and `destroy` accept, with no options. */
export interface MarkedResource {
  instance: string;
  description: string;
  namespace: string;
  placement?: Record<string, unknown>;
  /** It is a machine that runs, and so costs more than storage. */
  running?: boolean;
}

export interface ProvisionCall extends Call {
  /** Takes the handle of a machine that is about to run, where that is learned late. Work then begins once it answers. */
  foresee?(this: void, handle: Handle): void;
}

export interface BackendReport {
  /** Whether an environment could be placed on it. */
  ready: boolean;
  message: string;
  hosts?: HostStatus[];
}

/**
 * Supplies a machine and a root. It keeps no state and writes no status. It throws PermanentError for what will not
 * pass; any other error leads to the same call again.
 */
export interface Provider<Options = unknown> {
  name: string;
  label: string;
  /** Whether destroying an instance removes its root. */
  ownsRoot: boolean;
  options: z.ZodType<Options>;
  /** How long a destroy waits for a stopped machine to start for its teardown or its unsaved work. */
  wakeTimeoutMs?: number;
  /** The longest wait between tries of `provision`. Default: five seconds. */
  longestRetryGapMs?: number;

  /** Refuses what cannot be hosted, or chooses where it goes. It makes nothing. */
  place(subject: Subject<Options>, call: Call): Promise<Placement>;
  /** Makes or restarts the machine. After a crash at any point, it finds by the mark what it had made. */
  provision(subject: Subject<Options>, call: ProvisionCall): Promise<Handle>;
  /** A machine that cannot be reached is an error, never missing. */
  reconnect(subject: Subject<Options>, call: Call): Promise<Presence>;
  connect(subject: Subject<Options>, handle: Handle): Host;
  /** Releases compute and keeps the files. */
  suspend(subject: Subject<Options>, call: Call): Promise<void>;
  /**
   * Resolves once all that bears the mark is seen to be gone. It is idempotent, works with no handle, and refuses a
   * handle that is another instance's.
   */
  destroy(subject: Subject<Options>, call: Call): Promise<void>;
  /** A part that cannot be listed may be left out, and reported as `waiting`. */
  list(installation: string, call: Call): Promise<MarkedResource[]>;

  /** Replaces the workspace's own summary. */
  summarize?(subject: Subject<Options>, call: Call): Promise<Summary>;
  /** Makes these public keys, and no others, the ones that log in for the instance. Suspend and destroy end that. */
  authorize?(subject: Subject<Options>, keys: string[], call: Call): Promise<void>;
  /**
   * Lets agents in the instance's namespace reach `servedPort`, and keeps others from it as far as it can. Resolves to
   * the base URL. It is called after each `provision`; with no port, it closes what it opened. So does `destroy`.
   */
  expose?(subject: Subject<Options>, call: Call): Promise<string | undefined>;
  /**
   * Puts `subject.attribution` on all that was made, when a spare is taken. Without it, an Environment whose
   * attribution is not its template's starts cold.
   */
  attribute?(subject: Subject<Options>, call: Call): Promise<void>;
  /**
   * Identifies the machine's software. Offer it only if setup can change nothing but the root and HOME, and those have
   * the same paths on every machine, beside the state directory. A template's setup then runs once, and is copied.
   */
  imageDigestOf?(handle: Handle): string | undefined;
  /** For a provider whose machines come from EnvironmentBackends. */
  backend?: {
    kinds: BackendKind[];
    inspect(backend: Backend, call: Call): Promise<BackendReport>;
    /** The back end has been deleted. */
    forget?(name: string): void;
  };
  /** Calls `changed` with an instance's name whenever `reconnect` may have a new answer. */
  onChange?(changed: (instance: string) => void): void;
  /** The claim in the instance's namespace that holds its files, and where the machine mounts it. */
  volumeOf?(subject: Subject<Options>): { claimName: string; mountPath: string };
}

export function defineEnvironmentProvider<Options>(provider: Provider<Options>): Provider<Options> {
  return provider;
}
