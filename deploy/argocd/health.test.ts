import { expect, test } from "vitest";
import { argoHealthOf } from "../../test/e2e/argocd.ts";

// The rows of docs/gitops.md that test/e2e/gitops.test.ts does not bring about.
test.for([
  ["Ready", { Ready: "False" }, "Degraded"],
  ["Retiring", { Resting: "True" }, "Suspended"],
  ["Destroying", { Ready: "False", Reconciling: "True" }, "Progressing"],
])("%s with %j is %s to Argo CD", async ([phase, holds, health]) => {
  const conditions = Object.entries(holds).map(([type, status]) => ({ type, status, reason: "Why", message: "so" }));
  const status = { phase, observedGeneration: 1, conditions };
  expect(await argoHealthOf({ kind: "Environment", metadata: { generation: 1 }, status })).toEqual({
    status: health,
    message: "Why: so",
  });
});
