import { expect, test, vi } from "vitest";
import { Client } from "./client.ts";

const refusal = new Error("delete is forbidden");

/** An API server that refuses deletes. */
function rig(spec) {
  const stored = { metadata: { namespace: "team", name: "work", uid: "1" }, spec };
  const patch = vi.fn(async (_, __, change) => ({ ...stored, spec: change.spec }));
  const api = { get: async () => stored, patch, delete: () => Promise.reject(refusal) };
  return {
    patch,
    discard: () => new Client({ namespace: "team" }, api).environment("work").destroy({ discard: true }),
  };
}

test.for([
  [{}, ["Discard", null]],
  [{ unsavedWork: "Keep" }, ["Discard", "Keep"]],
  [{ unsavedWork: "Discard" }, []],
])("a discard whose delete is refused leaves the spec as %j", async ([spec, written]) => {
  const { patch, discard } = rig(spec);
  await expect(discard()).rejects.toBe(refusal);
  expect(patch.mock.calls.map(([, , change]) => change.spec.unsavedWork)).toEqual(written);
});

test("and says so if it cannot", async () => {
  const { patch, discard } = rig({});
  patch.mockResolvedValueOnce({ metadata: {} }).mockRejectedValueOnce(new Error("no answer"));
  await expect(discard()).rejects.toThrow(/^delete is forbidden; work may be left with spec.unsavedWork: Discard/);
});
