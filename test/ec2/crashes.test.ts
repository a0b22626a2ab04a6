import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { PermanentError } from "../../base/errors.ts";
import { keyPairOf } from "../../providers/ssh-access/key-pair.ts";
import { call, openRig, useMoto } from "./rig.ts";
import { ScriptedGuest } from "./scripted-guest.ts";
import { refusal } from "./service.ts";

const firstSeed = Number(process.env.SEED ?? 1);
const runs = Number(process.env.RUNS ?? 40);
/** moto's listings slow down as an account fills. */
const runsPerAccount = 20;
const mostTries = 60;

const moto = useMoto();

function randomFrom(seed) {
  let draws = 0;
  const below = (limit) => createHash("sha256").update(`${seed} ${draws++}`).digest().readUInt32BE() % limit;
  return { below, pick: (...choices) => choices[below(choices.length)] };
}

/** Counts the moments before and after each request, write to a Secret and command in the guest, and spoils some. */
class Saboteur {
  struck = [];
  #rig;
  #random;
  #operator;
  #lives = 0;
  #countdown = Infinity;
  #late = [];

  constructor(rig, random) {
    this.#rig = rig;
    this.#random = random;
    rig.cloud.interfere = (request, deliver) => this.#relay(request, deliver);
  }

  strikeWithin(moments) {
    this.#countdown = this.#random.below(moments);
  }

  /** The one that is alive, or else a new one that knows only what was stored. */
  get operator() {
    if (this.#operator) return this.#operator;
    const name = `operator${++this.#lives}`;
    const death = new AbortController();
    const provider = this.#rig.newProvider(name, (moment) => {
      death.signal.throwIfAborted();
      this.pass(moment);
    });
    return (this.#operator = { name, death, provider, call: { ...call, signal: death.signal } });
  }

  /** Throws if the moment is spoiled. */
  pass(moment) {
    if (this.#countdown-- !== 0) return;
    const fault = this.#random.pick("kill", "drop");
    this.struck.push(`${fault} ${moment}`);
    if (fault === "kill" && this.#operator) {
      this.#operator.death.abort();
      this.#operator.provider.close();
      this.#operator = undefined;
    }
    if (this.#random.below(3) === 0) this.strikeWithin(8);
    throw new Error(`${fault} ${moment}`);
  }

  async landLateRequests() {
    for (const { deliver } of this.#late.splice(0)) await deliver();
  }

  async #relay({ action, caller }, deliver) {
    if (caller !== this.#operator?.name) return refusal("AuthFailure");
    if (this.#late.some((each) => each.overtakers-- === 0)) await this.landLateRequests();
    let reply;
    try {
      this.pass(`before ${action}`);
      reply = await deliver();
      this.pass(`after ${action}`);
      return reply;
    } catch (error) {
      if (!/^(kill|drop) /.test(error.message)) throw error;
      // A request that was given up on can still arrive, after later ones.
      if (!reply && this.#random.pick(true, false)) this.#late.push({ deliver, overtakers: this.#random.below(3) });
      return undefined;
    }
  }
}

/** One life, called as the lifecycle would: each step again until it succeeds. Resolves to the faults that it met. */
async function live(network, seed) {
  const random = randomFrom(seed);
  const rig = await openRig(network, (from) =>
    Object.assign(new ScriptedGuest(from), { interfere: (moment) => saboteur.pass(moment) }),
  );
  const saboteur = new Saboteur(rig, random);
  const { cloud } = rig;
  cloud.clock.pace = 20;
  cloud.lagMs = random.pick(0, 5000, 60_000);
  cloud.fleet.lingerMs = random.pick(0, 0, 10_000);
  if (random.below(3) === 0) cloud.fullSubnets.add(network.subnetIds[0]);
  const isDeletedMidway = random.below(3) === 0;
  let subject = rig.newSubject({ capacityType: random.pick("OnDemand", "Spot") });
  const story = () => `seed ${seed}, after ${saboteur.struck.join(", ")}`;

  async function step(method, moments, tries = mostTries) {
    saboteur.strikeWithin(moments);
    for (let tried = 1; ; tried++) {
      const { provider, call: itsCall } = saboteur.operator;
      try {
        const result = await provider[method](subject, itsCall);
        itsCall.signal.throwIfAborted();
        return result;
      } catch (error) {
        if (error instanceof PermanentError || tried === mostTries) throw new Error(story(), { cause: error });
        if (tried === tries) return undefined;
      }
      // Room comes and goes, so a repeat may be refused where the first try was not.
      if (random.below(4) === 0 && !cloud.fullSubnets.delete(network.subnetIds[0]))
        cloud.fullSubnets.add(network.subnetIds[0]);
      await cloud.clock.sleep(random.pick(0, 100, 2000));
    }
  }

  try {
    subject = { ...subject, placement: await network.placementFor(rig, subject.options) };
    const handle = await step("provision", 28, isDeletedMidway ? 1 : mostTries);
    if (handle) {
      subject = { ...subject, handle, hasFiles: true };
      expect(handle.persisted.ssh.hostKeys, story()).toEqual([
        keyPairOf(cloud.fleet.machines[0].guest.hostKey).publicKey,
      ]);
    }
    if (handle && random.below(4) === 0) {
      await step("suspend", 12);
      expect(
        cloud.fleet.machines.map(({ state }) => state),
        story(),
      ).toEqual(["stopped"]);
      await step("provision", 20);
    }
    await step("destroy", 40);
    await saboteur.landLateRequests();
    expect(cloud.fleet.machines.length, story()).toBeLessThanOrEqual(1);
    expect(await rig.leftovers(), story()).toEqual([]);
    return saboteur.struck;
  } finally {
    await rig.close();
  }
}

/** `place` makes nothing, so one placement serves every run that asks for the same. */
async function newNetwork() {
  const placements = {};
  const placementFor = async (rig, options) => {
    const { interfere } = rig.cloud;
    rig.cloud.interfere = (_, deliver) => deliver();
    placements[options.capacityType] ??= (await rig.placed(options)).placement;
    rig.cloud.interfere = interfere;
    return placements[options.capacityType];
  };
  return { ...(await moto.newNetwork()), placementFor };
}

test(
  `${runs} lives with kills and lost replies make no second VM and leak nothing`,
  { timeout: runs * 15_000 },
  async () => {
    const seeds = Array.from({ length: runs }, (_, index) => firstSeed + index);
    const batches = Map.groupBy(seeds, (_, index) => Math.floor(index / runsPerAccount)).values();
    const faults = [];
    const work = async () => {
      for (const batch of batches) {
        const network = await newNetwork();
        for (const seed of batch) faults.push(await live(network, seed));
      }
    };
    await Promise.all([work(), work(), work()]);
    expect(faults.filter((met) => met.length > 0).length).toBeGreaterThan(runs * 0.9);
  },
);
