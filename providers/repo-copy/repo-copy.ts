import * as z from "zod";
import { PermanentError, TransientError } from "../../base/errors.ts";
import { instanceKey } from "../../crds/names.ts";
import type { StoredObject } from "../../crds/object.ts";
import { type RepoCopyOptions, repoCopyOptions } from "../../crds/repo-copy.ts";
import type { Claim, ObjectKey, Pod } from "../../kube/resources.ts";
import { defineEnvironmentProvider, type Provider, type Subject } from "../provider.ts";
import { connectToPod, handleFor, mountPath, persisted } from "./handle.ts";
import type { Machines } from "./machines.ts";
import { claimManifest, podManifest } from "./manifests.ts";
import { stateOf } from "./pod-state.ts";

// The image is recorded, so that a new default never changes the machine under existing files.
const placement = z.object({ image: z.string() });

/** The pod and the claim share the instance's name. */
function keyFor({ namespace, mark, handle }: Subject): ObjectKey {
  const named = handle && persisted.parse(handle.persisted);
  if (named && (named.podName !== mark.instance || named.claimName !== mark.instance)) {
    const names = `pod ${named.podName} and claim ${named.claimName}`;
    throw new PermanentError("NameConflict", `the handle names ${names}, which are not those of ${mark.instance}`);
  }
  return { namespace, name: mark.instance };
}

function isUsable(claim: Claim | undefined): claim is Claim {
  return claim !== undefined && !claim.metadata.deletionTimestamp && claim.status?.phase !== "Lost";
}

export function repoCopy(machines: Machines, defaultImage: string): Provider<RepoCopyOptions> {
  const lostMessage = (key: ObjectKey): string =>
    `${machines.claims.describe(key)}, which held the files, is gone; restore it and retry, or delete the Environment`;

  async function claimFor(subject: Subject<RepoCopyOptions>): Promise<Claim> {
    const key = keyFor(subject);
    const claim = subject.hasFiles
      ? await machines.claims.find(key, subject.mark)
      : await machines.claims.ensure(claimManifest(subject), subject.mark);
    if (isUsable(claim)) return claim;
    throw new PermanentError("Missing", lostMessage(key));
  }

  return defineEnvironmentProvider({
    name: "repoCopy",
    label: "Repo copy",
    ownsRoot: true,
    options: repoCopyOptions,

    async place(subject) {
      const key = keyFor(subject);
      return {
        resources: [machines.pods.describe(key), machines.claims.describe(key)],
        details: { image: subject.options.image ?? defaultImage },
      };
    },

    async provision(subject, call) {
      const manifest = podManifest(subject, placement.parse(subject.placement).image);
      const onStarting = (pod: Pod): void => call.foresee?.(handleFor(pod, subject.mark.instance));
      // The claim comes first, so that under a quota no two environments each hold half of what they need.
      const pod = await machines.run(subject, manifest, () => claimFor(subject), { ...call, onStarting });
      return handleFor(pod, subject.mark.instance);
    },

    async reconnect(subject) {
      const key = keyFor(subject);
      const claim = await machines.claims.find(key, subject.mark);
      if (!isUsable(claim)) return { state: "missing", message: lostMessage(key) };
      const pod = await machines.pods.find(key, subject.mark);
      if (!pod || pod.metadata.uid !== subject.handle?.persisted.podUid) return { state: "present", running: false };
      const state = stateOf(pod);
      if (state.is === "waiting") throw new TransientError("Unreachable", state.message);
      return { state: "present", running: state.is === "running", ...(state.is === "over" && { cause: state.cause }) };
    },

    connect: (subject, handle) => {
      // It throws for another instance's handle.
      keyFor({ ...subject, handle });
      return connectToPod(machines.api.connection, subject.namespace, handle);
    },

    suspend: async (subject, call) => machines.pods.remove(keyFor(subject), subject.mark, call),

    async destroy(subject, call) {
      const key = keyFor(subject);
      // The pod goes first: a claim that is deleted while in use stays until a controller notices that it is not.
      await Promise.all([machines.pods.remove(key, subject.mark, call), machines.ports.close(subject, call)]);
      await machines.claims.remove(key, subject.mark, call);
    },

    expose: (subject, call) => machines.ports.open(subject, call),

    async attribute(subject) {
      const key = keyFor(subject);
      await Promise.all([
        machines.pods.attribute(key, subject),
        machines.claims.attribute(key, subject),
        machines.ports.attribute(subject),
      ]);
    },

    imageDigestOf: (handle) => persisted.parse(handle.persisted).imageId,

    async list(installation) {
      const [pods, ...others] = await Promise.all(
        [machines.pods, machines.claims, machines.ports].map((kind) => kind.list(installation)),
      );
      return [...(pods ?? []).map((pod) => ({ ...pod, running: true })), ...others.flat()];
    },

    onChange(changed) {
      const listener = (current?: StoredObject, previous?: StoredObject): void => changed(markOn(current ?? previous));
      machines.pods.informer.subscribe(listener);
      machines.claims.informer.subscribe(listener);
    },

    volumeOf: (subject) => ({ claimName: keyFor(subject).name, mountPath }),
  });
}

function markOn(object: StoredObject | undefined): string {
  return object?.metadata.labels?.[instanceKey] ?? "";
}
