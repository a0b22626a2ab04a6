import { expect, test } from "vitest";
import { whyStillThere } from "./marked-objects.ts";

const deletionTimestamp = "2030-01-01T00:00:00Z";
const after = (seconds) => Date.parse(deletionTimestamp) + seconds * 1000;

test.for([
  [{}, 600, "it is shutting down"],
  [{ deletionTimestamp }, -30, "it is shutting down"],
  [{ deletionTimestamp }, 15, "it is shutting down"],
  [{ deletionTimestamp }, 61, "its node may be down"],
  [{ deletionTimestamp, finalizers: ["example.com/hold"] }, 61, "held by example.com/hold"],
])("a node is blamed only for a pod that is long overdue, case %#", ([metadata, seconds, cause]) => {
  expect(whyStillThere(metadata, after(seconds))).toBe(cause);
});
