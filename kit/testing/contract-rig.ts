import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { messageOf } from "../../base/errors.ts";
import type { Handle } from "../../crds/environment-status.ts";
import type { Provider, Subject } from "../../providers/provider.ts";
import { fillScratch } from "../../providers/workspace/fill.ts";
import { openWorkspace } from "../../providers/workspace/open.ts";
import { Workspace } from "../../providers/workspace/workspace.ts";
import { testCall as call } from "./context.ts";

/** Where a case of the contract runs. Each case needs one of its own. */
export interface ContractWorld {
  namespace: string;
  options: unknown;
  /** A provider that remembers nothing, as after a restart. */
  newProvider(): Provider | Promise<Provider>;
  /** Removes the instance's storage behind the provider's back. */
  removeStorage(subject: ReadySubject): Promise<unknown>;
  /** Runs `check` while the machine cannot be reached, or gives it a provider that is cut off. */
  whileUnreachable(subject: ReadySubject, check: (cutOff?: Provider) => Promise<void>): Promise<unknown>;
}

export type ReadySubject = Subject & { handle: Handle };

export interface Rig {
  world: ContractWorld;
  provider: Provider;
  placed: () => Promise<Subject>;
  /** An instance whose root holds a file with its name. */
  ready: () => Promise<ReadySubject>;
  assertFiles: (subject: ReadySubject, by?: Provider) => Promise<void>;
  listed: () => Promise<string[]>;
}

/** Runs `check`, and then destroys all that it placed: no operator would ever report these as orphans. */
export async function withRig(world: ContractWorld, check: (rig: Rig) => Promise<void>): Promise<void> {
  const provider = await world.newProvider();
  const subjects: Subject[] = [];
  const errors: unknown[] = [];
  await check(rigFor(world, provider, subjects)).catch((error: unknown) => errors.push(error));
  for (const subject of subjects) {
    try {
      await provider.destroy(subject, call);
    } catch (cause) {
      errors.push(new Error(`${subject.mark.instance} may be left: ${messageOf(cause)}`, { cause }));
    }
  }
  if (errors.length > 1) throw new AggregateError(errors, errors.map(messageOf).join("\n"));
  if (errors.length > 0) throw errors[0];
}

function rigFor(world: ContractWorld, provider: Provider, subjects: Subject[]): Rig {
  const installation = `contract-${randomBytes(4).toString("hex")}`;

  async function placed(): Promise<Subject> {
    const mark = { instance: `contract-${randomBytes(5).toString("hex")}`, installation };
    const options = provider.options.parse(world.options);
    const unplaced = { mark, namespace: world.namespace, options, hasFiles: false };
    const subject = { ...unplaced, placement: (await provider.place(unplaced, call)).details };
    subjects.push(subject);
    return subject;
  }

  async function ready(): Promise<ReadySubject> {
    const subject = await placed();
    const handle = await provider.provision(subject, call);
    const workspace = new Workspace(provider.connect(subject, handle), handle);
    await openWorkspace(workspace, { name: "contract", tools: [], variables: {}, files: {} }, call.signal);
    await fillScratch(workspace, undefined, call.signal);
    await workspace.host.exec(["sh", "-c", 'echo "$2" >"$1/file"', "sh", handle.root, subject.mark.instance], call);
    return { ...subject, handle, hasFiles: true };
  }

  async function assertFiles(subject: ReadySubject, by = provider): Promise<void> {
    const { stdout } = await by.connect(subject, subject.handle).exec(["cat", `${subject.handle.root}/file`], call);
    assert.equal(stdout.trim(), subject.mark.instance);
  }

  const listed = async (): Promise<string[]> =>
    (await provider.list(installation, call)).map((each) => `${each.instance} ${each.description}`).sort();
  return { world, provider, placed, ready, assertFiles, listed };
}
