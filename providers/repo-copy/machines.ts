import { PermanentError, TransientError } from "../../base/errors.ts";
import type { Draft } from "../../crds/object.ts";
import type { Api } from "../../kube/api.ts";
import { type Claim, claims, type Pod, pods } from "../../kube/resources.ts";
import type { Call } from "../progress.ts";
import type { Subject } from "../provider.ts";
import { MarkedObjects } from "../marked-objects.ts";
import { ServedPorts } from "../served-ports.ts";
import { Delays } from "./delays.ts";
import { mishandledPods } from "./mishandled-pods.ts";
import { stateOf } from "./pod-state.ts";

/** A start that takes longer than this is worth explaining. */
const ordinaryStartMs = 4000;
/** The kubelet's second and third tries come 10 and 30 s after its first. */
const pullPatienceMs = 35_000;

/** With more starting at once, tries at pods that are not up yet would only slow them all. */
const mostForeseen = 4;

interface PodCall extends Call {
  /** A kubelet has begun on the pod. It reports a running container up to a second late. */
  onStarting?: (pod: Pod) => void;
}

/** The pods and claims that the operator makes. */
export class Machines {
  readonly api: Api;
  readonly pods: MarkedObjects<Pod>;
  readonly claims: MarkedObjects<Claim>;
  readonly ports: ServedPorts;
  readonly #delays: Delays;
  #starting = 0;

  constructor(api: Api) {
    this.api = api;
    this.#delays = new Delays(api);
    this.pods = new MarkedObjects(api, pods);
    this.ports = new ServedPorts(api);
    this.claims = new MarkedObjects(api, claims);
  }

  async start(signal: AbortSignal, failed: (error: unknown) => void): Promise<void> {
    await Promise.all(
      [this.pods.informer, this.claims.informer, this.ports].map((cache) => cache.start(signal, failed)),
    );
  }

  /**
   * Resolves to a running pod, replacing one that has ended. `claim` is asked before each look, so that no pod is
   * made for, or waits on, a volume that is gone.
   */
  async run(subject: Subject, manifest: Draft<Pod>, claim: () => Promise<Claim>, call: PodCall): Promise<Pod> {
    this.#starting++;
    return this.#run(subject, manifest, claim, call).finally(() => this.#starting--);
  }

  async #run(subject: Subject, manifest: Draft<Pod>, claim: () => Promise<Claim>, call: PodCall): Promise<Pod> {
    await this.ports.isolation.ensure(subject.namespace);
    const began = Date.now();
    let pullFailedAt: number | undefined;
    const isMishandled = mishandledPods(ordinaryStartMs);
    for (;;) {
      call.signal.throwIfAborted();
      const volume = await claim();
      const pod = await this.pods.ensure(manifest, subject.mark);
      const state = stateOf(pod);
      if (state.is === "running") return pod;
      if (state.is === "broken") throw new PermanentError(state.reason, state.message);
      if (state.is === "over" && state.outOfMemory && !subject.hasFiles) {
        throw new PermanentError("OutOfMemory", "the pod ran out of memory; raise spec.provider.repoCopy.resources");
      }
      if (state.is === "over" || isMishandled(state, pod, volume)) {
        await this.pods.remove(pod.metadata, subject.mark, call);
        if (state.is === "over" && state.cause) throw new TransientError("MachineDied", state.cause);
        continue;
      }
      if (pod.status?.containerStatuses && this.#starting <= mostForeseen) call.onStarting?.(pod);
      // An image that has worked before is worth waiting for until the deadline.
      if (state.reason === "ImagePullFailed" && !subject.hasFiles) {
        pullFailedAt ??= Date.now();
        if (Date.now() - pullFailedAt > pullPatienceMs) throw new PermanentError(state.reason, state.message);
      }
      if (Date.now() - began > ordinaryStartMs) {
        const { reason, message } = await this.#delays.explain(state, pod, volume);
        call.progress.waiting(reason, message);
      }
      const changed = (current?: Pod): boolean => current?.metadata.resourceVersion !== pod.metadata.resourceVersion;
      await this.pods.until(pod.metadata, changed, Math.min(2000 + (Date.now() - began) / 10, 15_000), call.signal);
    }
  }
}
