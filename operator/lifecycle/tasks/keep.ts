import { messageOf, TransientError } from "../../../base/errors.ts";
import { within } from "../../../base/time.ts";
import type { Environment } from "../../../crds/environment.ts";
import type { Instance } from "../../../crds/instance.ts";
import { instanceKey } from "../../../crds/names.ts";
import { isNamespaceGone } from "../../../kube/connection.ts";
import { environments, type ObjectKey } from "../../../kube/resources.ts";
import { noProgress } from "../../../providers/progress.ts";
import type { JobCall } from "../jobs.ts";
import { keptEnvironment } from "../kept.ts";
import { Machine } from "../machine.ts";
import type { Outcome } from "../world.ts";
import { persist } from "./persist.ts";
import type { Services } from "./services.ts";

/** A machine that is slow to stop does not hold up the hand-over: its new owner goes on stopping it. */
const suspendPatienceMs = 4000;

/** Suspends the instance and creates the Environment that will own it. Nothing is destroyed while that cannot be done. */
export function keep(services: Services, instance: Instance, call: JobCall): Promise<Outcome> {
  return persist(call, async (): Promise<Outcome> => {
    const { provider, subject } = new Machine(services.providers, instance);
    await provider
      .suspend(subject, { signal: within(suspendPatienceMs, call.signal), progress: noProgress })
      .catch(() => {});
    call.signal.throwIfAborted();
    try {
      const { namespace, name, uid } = (await ensureHeir(services, instance)).metadata;
      return { is: "kept", heir: { namespace, name, uid } };
    } catch (error) {
      if (isNamespaceGone(error)) return { is: "nothingToKeep" };
      const wayOut = "put that right, or set spec.unsavedWork to Discard";
      throw new TransientError(
        "KeepBlocked",
        `cannot create an Environment for the unsaved work: ${messageOf(error)}; ${wayOut}`,
      );
    }
  });
}

async function ensureHeir({ api, environments: cache }: Services, instance: Instance): Promise<Environment> {
  const draft = keptEnvironment(instance);
  // Look first: under a quota, creating what already exists is refused for the quota.
  const heir = (await api.get(environments, draft.metadata as ObjectKey)) ?? (await api.create(environments, draft));
  if (heir.metadata.annotations?.[instanceKey] !== instance.metadata.name) {
    throw new Error(`another Environment has the name ${heir.metadata.name}`);
  }
  cache.note(heir);
  return heir;
}
