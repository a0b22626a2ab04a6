import { definitions, toOpenApi } from "./definitions.ts";

interface Schema {
  type?: string;
  description?: string;
  format?: string;
  enum?: string[];
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  additionalProperties?: Schema;
  minimum?: number;
  maximum?: number;
  maxLength?: number;
  maxItems?: number;
  maxProperties?: number;
  "x-kubernetes-int-or-string"?: boolean;
}

/** Bounds from here up are only those of the integer's type. */
const unbounded = 2 ** 31 - 1;

function typeOf(schema: Schema): string {
  if (schema.enum) return schema.enum.map((value) => `\`${value}\``).join(", ");
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  if (schema.additionalProperties) return `map of ${typeOf(schema.additionalProperties)}`;
  if (schema["x-kubernetes-int-or-string"]) return "quantity";
  return schema.format === "date-time" ? "time" : (schema.type ?? "any");
}

function limitOf({ type, maxLength, maxItems, maxProperties, minimum = 0, maximum = unbounded }: Schema): string {
  const most = maxItems ?? maxProperties;
  if (most) return `${most} entries`;
  if (type === "string" && maxLength) return `${maxLength} characters`;
  return maximum < unbounded ? `${minimum} to ${maximum}` : "";
}

/** `seen` has where each group of fields was first listed, so that none is listed twice. */
function* rowsOf(kind: string, parent: Schema, prefix: string, seen: Map<string, string>): Generator<string> {
  for (const [name, field] of Object.entries(parent.properties ?? {})) {
    const path = prefix + name;
    const inner = field.items ?? field;
    const shape = JSON.stringify(inner.properties);
    const earlier = seen.get(shape);
    const notes = [parent.required?.includes(name) && "Required.", field.description, earlier && `As ${earlier}.`];
    const meaning = notes.filter(Boolean).join(" ").replaceAll(/[|*<]/g, "\\$&");
    yield `| \`${path}\` | ${typeOf(field)} | ${limitOf(field)} | ${meaning} |`;
    if (earlier || !inner.properties) continue;
    seen.set(shape, `\`${path}\` of ${kind}`);
    yield* rowsOf(kind, inner, `${path}${field.items ? "[]" : ""}.`, seen);
  }
}

/** The API reference, and its path from the project's root. */
export function referenceFile(): [path: string, content: string] {
  const seen = new Map<string, string>();
  const sections = definitions.map(({ kind, scope, schema: source }) => {
    const schema: Schema = toOpenApi(source);
    return `## ${kind}

${schema.description} ${scope === "Cluster" ? "Cluster-scoped" : "Namespaced"}.

| Field | Type | Limit | Meaning |
| --- | --- | --- | --- |
${[...rowsOf(kind, schema, "", seen)].join("\n")}
`;
  });
  const head = `# API reference

Every field of \`envop.dev/v1alpha1\`. \`kubectl explain\` gives the same text. \`npm run generate\` writes this page from the
schemas in \`crds/\`.
`;
  return ["docs/api.md", [head, ...sections].join("\n")];
}
