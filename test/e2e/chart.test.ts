import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { manifestFile, renderManifest } from "../../deploy/render.ts";
import { kubectlOnOperator, operator } from "../cluster/operator.ts";
import { eventually, kubectl, succeed } from "./harness.ts";

const chart = "charts/environment-operator";

async function render(...values) {
  const text = await succeed("helm", [
    "template",
    "envop",
    chart,
    "--set=crds.install=false",
    ...values.map((each) => `--set=${each}`),
  ]);
  return parseAllDocuments(text).map((document) => document.toJS());
}

describe.concurrent("the chart", () => {
  test("has its manifest in deploy/ up to date (node deploy/generate.ts), and the API server accepts that", async () => {
    expect(readFileSync(manifestFile, "utf8")).toBe(renderManifest());
    await kubectl("apply", "--server-side", "--force-conflicts", "--dry-run=server", "-f", "deploy/operator.yaml");
  });

  test.for([
    ["replica=3", "replica"],
    ["lifetime.max=soon", "max"],
    ["namespaces={Team}", "namespaces"],
    ["sourceCache.maxSize=20GB", "maxSize"],
  ])("refuses %s", async ([value, named]) => {
    await expect(render(value)).rejects.toThrow(new RegExp(`schema.*${named}`, "s"));
  });

  test("takes an image tag that a values file gives as a number", async () => {
    const text = await succeed(
      "helm",
      ["template", chart, "--set=crds.install=false", "-f-"],
      "image: { tag: 20300131 }",
    );
    expect(text).toContain(':20300131"');
  });

  test("has a disruption budget that covers both replicas", async () => {
    const output = "--output=jsonpath={.status.expectedPods} {.status.disruptionsAllowed}";
    await eventually(async () => expect(await kubectlOnOperator("get", "pdb", operator.name, output)).toBe("2 1"));
  });

  test("has each of its values in the docs", () => {
    const page = readFileSync("docs/install.md", "utf8");
    const values = Object.keys(parse(readFileSync(`${chart}/values.yaml`, "utf8")));
    expect(values.filter((name) => !new RegExp(`\`${name}[.\`]`).test(page))).toEqual([]);
  });

  test("lets the operator only get tenants' Secrets, unless it has KubeVirt back ends", async () => {
    const verbs = async (...values) =>
      (await render(...values))
        .filter(({ kind }) => kind === "ClusterRole")
        .flatMap(({ rules }) => rules.filter(({ resources }) => resources.includes("secrets")))
        .flatMap((rule) => rule.verbs);
    expect(await verbs()).toEqual(["get"]);
    expect(await verbs("kubevirt.enabled=true")).toEqual(["get", "create", "delete"]);
  });

  test("has a ServiceMonitor that finds the metrics port, and alerts, only when asked", async () => {
    const isMonitoring = ({ apiVersion }) => apiVersion === "monitoring.coreos.com/v1";
    expect((await render()).filter(isMonitoring)).toEqual([]);
    const objects = await render("metrics.serviceMonitor.enabled=true", "metrics.serviceMonitor.labels.release=main");
    const [rule, monitor] = objects.filter(isMonitoring);
    expect([rule, monitor].map(({ metadata }) => metadata.labels.release)).toEqual(["main", "main"]);
    expect(rule.spec).toEqual(parse(readFileSync(`${chart}/alerts.yaml`, "utf8")));
    const service = objects.find(
      ({ kind, metadata }) => kind === "Service" && metadata.name === "environment-operator",
    );
    expect(service.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
    expect(service.spec.ports).toEqual([{ name: monitor.spec.endpoints[0].port, port: 8080 }]);
  });
});
