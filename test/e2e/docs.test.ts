import { globSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { environmentSpec } from "../../crds/environment-spec.ts";
import { pathOf } from "../../kube/resources.ts";
import { api, kinds, succeed } from "./harness.ts";

const ours = [kinds.environments, kinds.templates, kinds.backends];
const environment = { apiVersion: "envop.dev/v1alpha1", kind: "Environment", metadata: {} };

const blocks = globSync(["README.md", "docs/*.md"]).flatMap((file) =>
  [...readFileSync(file, "utf8").matchAll(/(?:^```yaml|apply -f - <<EOF)\n(.*?)^(?:```|EOF)/gms)].flatMap(
    ([, text], index) =>
      parseAllDocuments(text).map((document) => ({ where: `${file}, block ${index + 1}`, text, document })),
  ),
);

/** A block with no kind is part of an Environment, unless its first line says what else it is. */
function objectIn({ text, document }) {
  const value = document.toJS();
  if (value.kind || text.startsWith("# values.yaml")) return value;
  if (value.spec) return { ...environment, ...value };
  return Object.keys(value).every((key) => key in environmentSpec.shape) ? { ...environment, spec: value } : value;
}

test("the docs have examples of every kind", () => {
  expect(blocks.map((block) => objectIn(block).kind)).toEqual(expect.arrayContaining(ours.map(({ kind }) => kind)));
});

test.concurrent.for(blocks)("$where is accepted", async (block) => {
  expect(block.document.errors).toEqual([]);
  const object = objectIn(block);
  if (!object.kind) {
    await succeed("helm", ["template", "charts/environment-operator", "--values=-"], block.text);
    return;
  }
  const resource = [...ours, kinds.networkPolicies].find(({ kind }) => kind === object.kind);
  expect(resource, `a way to apply ${object.kind}`).toBeDefined();
  const namespace = resource === kinds.backends ? undefined : "default";
  await api.connection.request({
    method: "POST",
    path: `${pathOf(resource, { namespace })}?dryRun=All&fieldValidation=Strict`,
    body: { ...object, metadata: { ...object.metadata, namespace, name: "from-the-docs" } },
  });
});
