import type { Claim, Pod } from "../../kube/resources.ts";
import { type Delay, isHeldByClaim } from "./delays.ts";

/** If the scheduler may have gone by an old view of the claim: an id that lasts as long as one new pod could help. */
function suspicion(state: Delay, pod: Pod, claim: Claim): string | undefined {
  // If it misses a change to the claim, it leaves the pod alone for five minutes.
  if (isHeldByClaim(state)) return claim.metadata.resourceVersion;
  // If it still sees an earlier, bound claim of this name, it places the pod and never asks for a volume.
  return pod.spec?.nodeName && !claim.spec?.volumeName ? pod.metadata.uid : undefined;
}

/** The scheduler looks at a new pod afresh. This says when to try one: once for each suspicion that lasts. */
export function mishandledPods(patienceMs: number): (state: Delay, pod: Pod, claim: Claim) => boolean {
  let waited: { id: string; until: number } | undefined;
  return (state, pod, claim) => {
    const id = suspicion(state, pod, claim);
    if (id === undefined) return false;
    if (waited?.id !== id) waited = { id, until: Date.now() + patienceMs };
    if (Date.now() < waited.until) return false;
    waited.until = Infinity;
    return true;
  };
}
