import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { unlessAborted } from "../../base/abort.ts";
import { messageOf } from "../../base/errors.ts";
import { SharedWork } from "../../base/shared-work.ts";
import { backoff, within } from "../../base/time.ts";
import type { Environment } from "../../crds/environment.ts";
import type { Instance, InstanceSpec } from "../../crds/instance.ts";
import type { Template } from "../../crds/template.ts";
import { isApiError } from "../../kube/connection.ts";
import type { Informer } from "../../kube/informer.ts";
import { keyOf } from "../../kube/resources.ts";
import { noProgress } from "../../providers/progress.ts";
import { type Store, storeRecord } from "../lifecycle/effects.ts";
import type { Claimer } from "../lifecycle/reconciler.ts";
import type { Rush } from "../lifecycle/rush.ts";
import { type Inputs, readInputs } from "../lifecycle/tasks/inputs.ts";
import { copyOf, resolveSpec } from "../lifecycle/template.ts";
import type { World } from "../lifecycle/world.ts";
import { claimedRecord, revisionOf } from "./records.ts";
import type { Spare } from "./spare.ts";
import type { Spares } from "./spares.ts";
import { claimRoot, needsInputs, suitsPool, suitsSpare } from "./take.ts";
import type { Tips } from "./tips.ts";

/** Past either of these, a cold start is the better bet. */
const claimTimeoutMs = 30_000;
const mostTries = 3;

interface Choice {
  spare: Spare;
  inputs: Inputs | undefined;
}

export interface ClaimsParts extends Store {
  templates: Informer<Template>;
  spares: Spares;
  tips: Tips;
  rush: Rush;
  signal: AbortSignal;
  log: Logger;
}

type State = World["claim"];

/** Hands spares to Environments. One version-checked write makes an instance the Environment's, while its root is claimed. */
export class Claims implements Claimer {
  changed: (key: string) => void = () => {};
  readonly #parts: ClaimsParts;
  /** By the Environment's UID. */
  readonly #states = new Map<string, State>();
  readonly #underWay = new Set<Promise<void>>();
  readonly #rereads = new SharedWork<unknown>();

  constructor(parts: ClaimsParts) {
    this.#parts = parts;
    parts.environments.subscribe((current, previous) => {
      if (!previous || this.#states.get(previous.metadata.uid) === "trying") return;
      if (current?.metadata.uid !== previous.metadata.uid || current.status?.phase)
        this.#states.delete(previous.metadata.uid);
    });
  }

  stateOf({ metadata }: Environment): State {
    return this.#states.get(metadata.uid);
  }

  begin(environment: Environment): void {
    const { environments } = this.#parts;
    const { metadata } = environment;
    this.#states.set(metadata.uid, "trying");
    const ended = this.#claim(environment)
      .catch((error: unknown) => this.#failed(environment, error, "missed"))
      .then((state) => {
        if (state && environments.get(metadata)?.metadata.uid === metadata.uid) this.#states.set(metadata.uid, state);
        else this.#states.delete(metadata.uid);
        this.changed(keyOf(metadata));
        this.#underWay.delete(ended);
      });
    this.#underWay.add(ended);
  }

  /** Resolves once the claims that have begun have made their last write. */
  async settled(): Promise<void> {
    await Promise.all(this.#underWay);
  }

  #failed({ metadata }: Environment, error: unknown, state: State): State {
    this.#parts.log.info({ name: keyOf(metadata) }, `starts cold: ${messageOf(error)}`);
    return state;
  }

  async #claim(environment: Environment): Promise<State> {
    const { templates, environments } = this.#parts;
    const { metadata, spec } = environment;
    const key = { namespace: metadata.namespace, name: spec.templateName ?? "" };
    const signal = within(claimTimeoutMs, this.#parts.signal);
    // The watch may not yet have brought an edit that was made just before the Environment.
    let reread: Promise<unknown> | undefined;
    const isAsRead = async (template: Template | undefined): Promise<boolean> => {
      await (reread ??= this.#rereads.joinNext(keyOf(key), () => templates.refresh(key)));
      const current = templates.get(key);
      return (current && revisionOf(current)) === (template && revisionOf(template));
    };
    for (let tries = 0; tries < mostTries; tries++) {
      const template = templates.get(key);
      const choice = template && (await this.#reserve(environment, template, signal));
      if (!choice && (await isAsRead(template))) break;
      if (!choice) continue;
      const [{ isStored, state }, isCurrent] = await Promise.all([
        this.#take(environment, choice, signal),
        isAsRead(template).catch(() => false),
      ]);
      const isUnedited = environments.get(metadata)?.metadata.generation === metadata.generation;
      if (isStored) return isCurrent && isUnedited ? state : "unfit";
    }
    return "missed";
  }

  async #reserve(environment: Environment, template: Template, signal: AbortSignal): Promise<Choice | undefined> {
    const { api, spares, tips } = this.#parts;
    const wanted = resolveSpec(environment.spec, copyOf(template));
    const next = (): Spare | undefined =>
      spares.takeable(template, tips.commitOf(template), { uninspected: true }).next().value;
    const sample = next();
    if (!sample || !suitsPool(wanted, template) || !suitsSpare(wanted, sample)) return undefined;
    const isUpstream = wanted.branch && (await unlessAborted(tips.mayHaveBranch(template, wanted.branch), signal));
    const inputs = needsInputs(wanted, template)
      ? await readInputs(api, { ...sample.instance.spec, environment: wanted }, noProgress)
      : undefined;

    const spare = next();
    if (!spare) return undefined;
    // A branch that upstream has keeps its commits, so only a spare at its tip will do.
    const { summary, spare: made } = spare.instance.spec;
    if (isUpstream && (summary?.branch !== wanted.branch || made?.commit !== tips.commitOf(template))) return undefined;
    spare.state = "reserved";
    return { spare, inputs };
  }

  async #take(
    environment: Environment,
    { spare, inputs }: Choice,
    signal: AbortSignal,
  ): Promise<{ isStored: boolean; state: State }> {
    const { spares, rush } = this.#parts;
    const { instance } = spare;
    const record = claimedRecord(instance.spec, environment, Date.now());
    try {
      const [state, isStored] = await rush.during(() =>
        Promise.all([
          claimRoot(spare, environment, { record, inputs }, signal).catch((error: unknown) =>
            this.#failed(environment, error, "unfit"),
          ),
          this.#store(instance, record),
        ]),
      );
      return { isStored, state };
    } finally {
      spare.state = "spoilt";
      spares.changed(keyOf(instance.spec.owner));
    }
  }

  /** A write with no answer may yet land, and then a second spare must not be taken. So it is repeated until it has one. */
  async #store(instance: Instance, record: InstanceSpec): Promise<boolean> {
    const { instances, signal } = this.#parts;
    for (let failures = 1; ; failures++) {
      try {
        return await storeRecord(instance, record, this.#parts).then(
          () => true,
          async (error: unknown) => {
            if (!isApiError(error, 400, 403, 404, 409, 422)) throw error;
            return (await instances.refresh(instance.metadata))?.spec.owner.uid === record.owner.uid;
          },
        );
      } catch {
        await sleep(backoff(failures, 50, 5000), undefined, { signal });
      }
    }
  }
}
