import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { generatedFiles, toOpenApi } from "./definitions.ts";
import { environmentSchema } from "./environment.ts";

test.each(generatedFiles())("%s is up to date (npm run generate)", (path, content) => {
  expect(readFileSync(new URL(`../${path}`, import.meta.url), "utf8")).toBe(content);
});

function* fieldsOf(schema, path) {
  yield [path, schema];
  for (const [name, child] of Object.entries(schema.properties ?? {})) yield* fieldsOf(child, `${path}.${name}`);
  if (schema.items) yield* fieldsOf(schema.items, `${path}[]`);
  if (schema.additionalProperties) yield* fieldsOf(schema.additionalProperties, `${path}[]`);
}

const fields = [...fieldsOf(toOpenApi(environmentSchema), "")];
const pathsWhere = (matches) => fields.filter(([path, field]) => matches(field, path)).map(([path]) => path);

test("kubectl explain has a description for every field of an Environment", () => {
  expect(fields.length).toBeGreaterThan(80);
  expect(pathsWhere((field, path) => !field.description && !path.endsWith("[]"))).toEqual([]);
});

test("every string, list and map of an Environment is bounded", () => {
  expect(pathsWhere((field) => field.type === "string" && !field.maxLength && !field.enum && !field.format)).toEqual(
    [],
  );
  expect(pathsWhere((field) => field.type === "array" && !field.maxItems)).toEqual([]);
  expect(pathsWhere((field) => field.additionalProperties && !field.maxProperties)).toEqual([]);
});
