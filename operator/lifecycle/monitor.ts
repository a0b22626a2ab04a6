import type { Logger } from "pino";
import { ExplainedError, messageOf } from "../../base/errors.ts";
import { same } from "../../base/same.ts";
import { within } from "../../base/time.ts";
import type { Instance } from "../../crds/instance.ts";
import type { Informer } from "../../kube/informer.ts";
import { Queue } from "../../kube/queue.ts";
import { keyOf } from "../../kube/resources.ts";
import { type Call, noProgress } from "../../providers/progress.ts";
import type { Provider } from "../../providers/provider.ts";
import { cardGapMs, checkCard, isServing } from "./card-checks.ts";
import { Machine } from "./machine.ts";
import type { Sighting } from "./world.ts";

/** The round visits one machine a tick, so its cost is the same for ten environments as for ten thousand. */
const tickMs = 1000;
const shortestRoundMs = 10_000;
const summaryGapMs = 2000;
const lookTimeoutMs = 30_000;

function isAtRest({ spec: { life } }: Instance): boolean {
  return life.stage === "Running" || (life.stage === "Stopped" && life.firstReadyAt !== undefined && !life.failure);
}

/** Looks at machines at rest, beside the reconcile loop: when their provider has news, after commands, and in turn. */
export class Monitor {
  readonly #instances: Informer<Instance>;
  readonly #providers: Provider[];
  readonly #sightings = new Map<string, Sighting>();
  /** When each was last summarized, the oldest first. */
  readonly #round = new Map<string, number>();
  readonly #presence: Queue;
  readonly #summaries: Queue;
  readonly #cards: Queue;
  readonly #served = new Set<string>();
  readonly #signal: AbortSignal;
  #changed: (name: string) => void = () => {};

  constructor(instances: Informer<Instance>, providers: Provider[], log: Logger, signal: AbortSignal) {
    this.#instances = instances;
    this.#providers = providers;
    this.#signal = signal;
    const failed = (name: string, error: unknown): void => {
      const { owner } = instances.get(name)?.spec ?? {};
      log.debug({ name: owner && keyOf(owner) }, messageOf(error));
    };
    // Enough that the environments of a hung host leave room for the others.
    this.#presence = new Queue({
      workers: 256,
      handle: (name) => this.#lookForPresence(name),
      failed,
      canWait: () => true,
    });
    this.#summaries = new Queue({ workers: 4, handle: (name) => this.#summarize(name), failed });
    this.#cards = new Queue({ workers: 64, handle: (name) => this.#checkCard(name), failed });

    for (const provider of providers) provider.onChange?.((name) => this.#presence.add(name));
    instances.subscribe((current, previous) => {
      const name = (current ?? previous)?.metadata.name ?? "";
      if (current?.spec.life.turn === previous?.spec.life.turn) return;
      this.#sightings.delete(name);
      this.#round.delete(name);
      this.#served.delete(name);
      if (!current || !isAtRest(current)) return;
      this.#round.set(name, Date.now());
      // A spare that has just been taken is answering its claim.
      if (!current.spec.life.unheld || !previous) this.#presence.add(name);
      if (!isServing(current)) return;
      this.#served.add(name);
      this.#cards.add(name);
    });
  }

  start(): void {
    const queues = [this.#presence, this.#summaries, this.#cards];
    for (const queue of queues) queue.start();
    const timer = setInterval(() => this.#visitNext(), tickMs);
    this.#signal.addEventListener("abort", () => {
      clearInterval(timer);
      for (const queue of queues) void queue.stop();
    });
  }

  onChange(changed: (name: string) => void): void {
    this.#changed = changed;
  }

  sightingOf({ metadata, spec }: Instance): Sighting | undefined {
    const sighting = this.#sightings.get(metadata.name);
    return sighting?.turn === spec.life.turn ? sighting : undefined;
  }

  summarizeSoon(name: string): void {
    this.#summaries.add(name);
  }

  #visitNext(): void {
    for (const [name, visitedAt] of this.#round) {
      if (Date.now() - visitedAt < shortestRoundMs) return;
      this.#presence.add(name);
      this.#summaries.add(name);
      this.#moveToBack(name, visitedAt);
      return;
    }
  }

  #moveToBack(name: string, time: number): void {
    if (this.#round.delete(name)) this.#round.set(name, time);
  }

  async #lookForPresence(name: string): Promise<undefined> {
    const instance = this.#instances.get(name);
    if (!instance || !isAtRest(instance)) return;
    const { provider, subject } = new Machine(this.#providers, instance);
    try {
      this.#saw(instance, { presence: await provider.reconnect(subject, this.#call()) });
    } catch (error) {
      // Our own trouble in reaching the API server says nothing of the machine.
      if (error instanceof ExplainedError)
        this.#saw(instance, { presence: { state: "unreachable", message: error.message } });
      throw error;
    }
  }

  async #summarize(name: string): Promise<number | undefined> {
    const instance = this.#instances.get(name);
    const due = (this.#round.get(name) ?? 0) + summaryGapMs;
    if (Date.now() < due) return due;
    this.#moveToBack(name, Date.now());
    if (
      instance?.spec.life.stage !== "Running" ||
      instance.spec.spare ||
      this.sightingOf(instance)?.presence?.state === "unreachable"
    )
      return undefined;
    // One that fails is not tried again before its next turn: presence is what reports a machine that is down.
    const summary = await new Machine(this.#providers, instance).summarize(this.#call()).catch(() => undefined);
    if (summary) this.#saw(instance, { summary });
    return undefined;
  }

  async #checkCard(name: string): Promise<number | undefined> {
    const instance = this.#instances.get(name);
    if (!instance || !isServing(instance)) return undefined;
    const card = await checkCard(instance, new Machine(this.#providers, instance), this.#signal);
    if (card?.problem && !this.sightingOf(instance)?.card?.problem) this.#presence.add(name);
    if (!this.#signal.aborted) this.#saw(instance, { card });
    return Date.now() + cardGapMs(this.#served.size);
  }

  #call(): Call {
    return { signal: within(lookTimeoutMs, this.#signal), progress: noProgress };
  }

  #saw(instance: Instance, news: Omit<Sighting, "turn">): void {
    const { name } = instance.metadata;
    const { turn } = instance.spec.life;
    if (this.#instances.get(name)?.spec.life.turn !== turn) return;
    const before = this.sightingOf(instance);
    const sighting = { ...before, ...news, turn };
    this.#sightings.set(name, sighting);
    if (!same(before, sighting)) this.#changed(name);
  }
}
