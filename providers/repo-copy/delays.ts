import type { Reason } from "../../base/reasons.ts";
import type { StoredObject } from "../../crds/object.ts";
import type { Api } from "../../kube/api.ts";
import { type Claim, events, type Pod, storageClasses } from "../../kube/resources.ts";

const answerLifeMs = 5000;

export interface Delay {
  reason: Reason;
  message: string;
}

export function isHeldByClaim({ reason, message }: Delay): boolean {
  return reason === "Unschedulable" && /PersistentVolumeClaim/i.test(message);
}

/** Says why a pod is slow to start. Pods are slowest when there are many, so those that wait share the answers. */
export class Delays {
  readonly #api: Api;
  readonly #answers = new Map<string, Promise<unknown>>();

  constructor(api: Api) {
    this.#api = api;
  }

  async explain(state: Delay, pod: Pod, claim: Claim): Promise<Delay> {
    if (state.reason !== "MachineStarting" && !isHeldByClaim(state)) return state;
    if (claim.status?.phase === "Bound")
      return { reason: state.reason, message: state.message + (await this.#lastWarning(pod)) };
    const name = claim.spec?.storageClassName;
    if (!name || !(await this.#shared(`class ${name}`, () => this.#api.get(storageClasses, { name })))) {
      const cause = name ? `there is no StorageClass "${name}"` : "the cluster has no default StorageClass";
      return { reason: "NoStorageClass", message: `${cause}; set spec.provider.repoCopy.storage.className` };
    }
    return {
      reason: "VolumePending",
      message: `waiting for a volume of StorageClass "${name}"${await this.#lastWarning(claim)}`,
    };
  }

  /** A failed mount or provisioner shows in Events and nowhere else. Any listing of them reads all of the namespace's. */
  async #lastWarning({ metadata: { namespace, uid } }: StoredObject): Promise<string> {
    const warnings = await this.#shared(`events ${namespace}`, async () => {
      const fieldSelector = "type=Warning,reason!=FailedScheduling,involvedObject.apiVersion=v1";
      const { items } = await this.#api.list(events, { namespace, fieldSelector });
      return new Map(items.map(({ involvedObject, message }) => [involvedObject.uid, message]));
    });
    return warnings.get(uid) ? `: ${warnings.get(uid)}` : "";
  }

  #shared<T>(key: string, ask: () => Promise<T>): Promise<T> {
    const forgetSoon = (): unknown => setTimeout(() => this.#answers.delete(key), answerLifeMs).unref();
    return this.#answers.getOrInsertComputed(key, () => ask().finally(forgetSoon)) as Promise<T>;
  }
}
