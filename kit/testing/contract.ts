import assert from "node:assert/strict";
import { PermanentError } from "../../base/errors.ts";
import { testCall as call } from "./context.ts";
import { type ContractWorld, type Rig, withRig } from "./contract-rig.ts";

/** Answers are stored as JSON, where a field that is undefined is one that is absent. */
function assertSame(actual: unknown, expected: unknown): void {
  assert.deepEqual(JSON.parse(JSON.stringify(actual)), JSON.parse(JSON.stringify(expected)));
}

const isPermanent = (error: unknown): boolean => error instanceof PermanentError;

function cancelledAfter(ms: number): (rig: Rig) => Promise<void> {
  return async ({ provider, placed, listed }) => {
    const subject = await placed();
    const signal = ms === 0 ? AbortSignal.abort() : AbortSignal.timeout(ms);
    await provider.provision(subject, { ...call, signal }).then(
      () => assert.notEqual(ms, 0, "provision ignored a signal that was already aborted"),
      (error: unknown) => {
        if (!signal.aborted || !(error instanceof Error)) throw error;
      },
    );
    await provider.destroy(subject, call);
    assert.deepEqual(await listed(), []);
  };
}

const cases: Record<string, (rig: Rig) => Promise<void>> = {
  async "place makes nothing, and destroying what was never made succeeds"({ provider, placed, listed }) {
    const subject = await placed();
    assert.deepEqual(await listed(), []);
    await provider.destroy(subject, call);
  },

  async "provision finds what it made, with no handle and after a restart"({ world, ready, assertFiles, listed }) {
    const subject = await ready();
    const before = await listed();
    assert.ok(before[0]?.includes(subject.mark.instance), "list does not show what provision made");
    const restarted = await world.newProvider();
    assertSame(await restarted.provision({ ...subject, handle: undefined, hasFiles: false }, call), subject.handle);
    assertSame(await restarted.reconnect(subject, call), { state: "present", running: true });
    assert.deepEqual(await listed(), before);
    await assertFiles(subject, restarted);
  },

  async "destroy needs no handle, ends only when all is gone, and can be repeated"({ provider, ready, listed }) {
    const subject = await ready();
    await provider.destroy({ ...subject, handle: undefined }, call);
    assert.deepEqual(await listed(), []);
    await provider.destroy(subject, call);
    assert.equal((await provider.reconnect(subject, call)).state, "missing");
  },

  async "another instance's handle is refused, and another installation's mark is not ours"(rig) {
    const { provider, ready, assertFiles } = rig;
    // In turn, so that a failure of one never leaves the other being made during the clean-up.
    const [mine, theirs] = [await ready(), await ready()];
    const forged = { ...mine, handle: theirs.handle };
    await assert.rejects(provider.destroy(forged, call), isPermanent);
    await assert.rejects(provider.suspend(forged, call), isPermanent);
    const stranger = { ...theirs, handle: undefined, hasFiles: false, mark: { ...theirs.mark, installation: "other" } };
    await assert.rejects(provider.provision(stranger, call), { reason: "NameConflict" });
    await provider.destroy(stranger, call);
    await Promise.all([assertFiles(mine), assertFiles(theirs)]);
  },

  async "unreachable is an error, and only lost storage is missing, which is never replaced"(rig) {
    const { world, provider, ready, listed } = rig;
    const subject = await ready();
    await world.whileUnreachable(subject, async (cutOff = provider) => {
      await assert.rejects(cutOff.reconnect(subject, call), (error) => !isPermanent(error));
      await assert.rejects(cutOff.destroy(subject, { ...call, signal: AbortSignal.timeout(1000) }));
    });
    await world.removeStorage(subject);
    const restarted = await world.newProvider();
    assert.equal((await restarted.reconnect(subject, call)).state, "missing");
    await assert.rejects(restarted.provision(subject, call), { reason: "Missing" });
    await restarted.destroy(subject, call);
    assert.deepEqual(await listed(), []);
  },

  ...Object.fromEntries(
    [0, 5, 50, 400].map((ms) => [
      `a provision cancelled after ${ms} ms leaves nothing that destroy misses`,
      cancelledAfter(ms),
    ]),
  ),

  // A hand-over suspends, and later provisions for another owner. A provider is never told who the owner is.
  async "files survive a hand-over"({ world, provider, ready, assertFiles }) {
    const subject = await ready();
    await provider.suspend(subject, call);
    await provider.suspend(subject, call);
    const heirs = await world.newProvider();
    assertSame(await heirs.reconnect(subject, call), { state: "present", running: false });
    await assertFiles({ ...subject, handle: await heirs.provision(subject, call) }, heirs);
  },
};

/** What every provider must do, for any test runner: make a test of each case. `run` rejects if the case fails. */
export const providerContract: { name: string; run: (world: ContractWorld) => Promise<void> }[] = Object.entries(
  cases,
).map(([name, check]) => ({ name, run: (world) => withRig(world, check) }));
