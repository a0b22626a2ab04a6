import type { Environment } from "../crds/environment.ts";
import { readyCondition, readyMessage } from "../crds/ready.ts";

/** Whether status speaks of the spec as it is now. */
export function isCurrent({ metadata, status }: Environment): boolean {
  return status?.observedGeneration === metadata.generation;
}

export function isReady({ metadata, status }: Environment): boolean {
  return readyCondition(status)?.status === "True" && !metadata.deletionTimestamp;
}

/** A server that is down is when a command is most needed. */
export function takesCommands(environment: Environment): boolean {
  const { status } = environment;
  return isReady(environment) || (readyCondition(status)?.reason === "NotServing" && status?.endpoint !== undefined);
}

/** Whether the operator has nothing more to do until somebody asks, or a timer ends. */
export function isSettled(environment: Environment): boolean {
  return isCurrent(environment) && !environment.status?.conditions?.some(({ type }) => type === "Reconciling");
}

export function describeStatus({ status }: Environment): string {
  const ready = readyCondition(status);
  if (!ready) return "the operator has not seen it yet";
  if (ready.message === readyMessage) return "Ready";
  return `${status?.phase}${ready.reason === status?.phase ? "" : ` (${ready.reason})`}: ${ready.message}`;
}

/** The environment is not as a call needs it to be. */
export class EnvironmentError extends Error {
  /** The reason of its Ready condition, or NotFound. */
  readonly reason: string;
  /** As it was last seen; absent if there is no such object. */
  readonly environment: Environment | undefined;

  constructor(message: string, environment: Environment | undefined, options?: ErrorOptions) {
    super(message, options);
    this.reason = environment ? (readyCondition(environment.status)?.reason ?? "Provisioning") : "NotFound";
    this.environment = environment;
  }
}

/** The object went while a call waited on it. */
export class DeletedError extends EnvironmentError {
  constructor(name: string) {
    super(`${name} has been deleted`, undefined);
  }
}

export function isNotFound(error: unknown): boolean {
  return error instanceof EnvironmentError && error.reason === "NotFound";
}
