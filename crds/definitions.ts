import { stringify } from "yaml";
import * as z from "zod";
import { backendSchema } from "./backend.ts";
import { environmentSchema } from "./environment.ts";
import { instanceSchema } from "./instance.ts";
import { group, version } from "./names.ts";
import { templateSchema } from "./template.ts";

interface Definition {
  kind: string;
  shortNames: string[];
  scope: "Namespaced" | "Cluster";
  schema: z.ZodType;
  subresources?: object;
  columns: { name: string; jsonPath: string; type?: string; priority?: number }[];
}

const age = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" };
/** Ready, or Resting in its place. */
const ready = ".status.conditions[0]";

export const definitions: Definition[] = [
  {
    kind: "Environment",
    shortNames: ["env"],
    scope: "Namespaced",
    schema: environmentSchema,
    subresources: { status: {} },
    columns: [
      { name: "Phase", jsonPath: ".status.phase" },
      { name: "Provider", jsonPath: ".status.provider" },
      { name: "Branch", jsonPath: ".status.summary.branch" },
      { name: "Reason", jsonPath: `${ready}.reason` },
      age,
      { name: "Expires", jsonPath: ".status.expiresAt", priority: 1 },
      { name: "Message", jsonPath: `${ready}.message`, priority: 1 },
    ],
  },
  {
    kind: "EnvironmentTemplate",
    shortNames: [],
    scope: "Namespaced",
    schema: templateSchema,
    subresources: { status: {}, scale: { specReplicasPath: ".spec.warm", statusReplicasPath: ".status.warm" } },
    columns: [
      { name: "Warm", type: "integer", jsonPath: ".spec.warm" },
      { name: "Ready", type: "integer", jsonPath: ".status.ready" },
      { name: "Reason", jsonPath: `${ready}.reason` },
      age,
      { name: "Commit", jsonPath: ".status.commit", priority: 1 },
      { name: "Message", jsonPath: `${ready}.message`, priority: 1 },
    ],
  },
  {
    kind: "EnvironmentBackend",
    shortNames: [],
    scope: "Cluster",
    schema: backendSchema,
    subresources: { status: {} },
    columns: [{ name: "Ready", jsonPath: `${ready}.status` }, { name: "Message", jsonPath: `${ready}.message` }, age],
  },
  {
    kind: "EnvironmentInstance",
    shortNames: [],
    scope: "Cluster",
    schema: instanceSchema,
    columns: [
      { name: "Namespace", jsonPath: ".spec.owner.namespace" },
      { name: "Owner", jsonPath: ".spec.owner.name" },
      { name: "Provider", jsonPath: ".spec.provider" },
      { name: "Backend", jsonPath: ".spec.placement.backend" },
      { name: "Stage", jsonPath: ".spec.life.stage" },
      { name: "Orphaned", type: "boolean", jsonPath: ".spec.life.orphaned" },
      age,
    ],
  },
];

export function toOpenApi(schema: z.ZodType): object {
  return z.toJSONSchema(schema, { target: "openapi-3.0", io: "input", unrepresentable: "any" });
}

function toManifest({ kind, shortNames, scope, schema, subresources, columns }: Definition): object {
  const singular = kind.toLowerCase();
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    // Removing a CRD removes every object of its kind, so it outlasts `helm uninstall`.
    metadata: { name: `${singular}s.${group}`, annotations: { "helm.sh/resource-policy": "keep" } },
    spec: {
      group,
      scope,
      names: { kind, singular, plural: `${singular}s`, ...(shortNames.length > 0 && { shortNames }) },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources,
          additionalPrinterColumns: columns.map((column) => ({ type: "string", ...column })),
          schema: { openAPIV3Schema: toOpenApi(schema) },
        },
      ],
    },
  };
}

/** Each generated file, by its path from the project's root. A chart can read only what lies inside it. */
export function generatedFiles(): [path: string, content: string][] {
  return definitions.flatMap((definition) => {
    const yaml = stringify(toManifest(definition), { lineWidth: 0, aliasDuplicateObjects: false, version: "1.1" });
    return ["crds", "charts/environment-operator/files"].map((folder): [string, string] => [
      `${folder}/${definition.kind.toLowerCase()}s.yaml`,
      `# Generated from the zod schemas in crds/ by \`npm run generate\`.\n${yaml}`,
    ]);
  });
}
