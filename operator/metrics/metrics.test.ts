import { readFileSync } from "node:fs";
import { parser as promql } from "@prometheus-io/lezer-promql";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { Api } from "../../kube/api.ts";
import { Informer } from "../../kube/informer.ts";
import { Queue } from "../../kube/queue.ts";
import * as kinds from "../../kube/resources.ts";
import { Metrics } from "./metrics.ts";

beforeEach(() => void vi.useFakeTimers({ now: Date.parse("2030-01-01T00:00:00.400Z") }));
afterEach(() => void vi.useRealTimers());

/** Informers that are never started, and are told of objects instead. */
function rig() {
  const informer = (kind) => new Informer(new Api(undefined), kind);
  const operator = {
    environments: informer(kinds.environments),
    instances: informer(kinds.instances),
    templates: informer(kinds.templates),
    orphanReports: informer(kinds.configMaps),
    queue: new Queue({
      workers: 1,
      handle: (key) => (key === "bad" ? Promise.reject() : Promise.resolve()),
      failed() {},
    }),
  };
  const metrics = new Metrics(["team", "cost-center"]);
  metrics.observe(operator);
  let version = 0;
  const put = (kind, name, body, more) => {
    const metadata = { name, namespace: kind === "instances" ? undefined : "a", uid: name, ...more };
    const stamps = { resourceVersion: String(++version), creationTimestamp: "2030-01-01T00:00:00Z" };
    operator[kind].note({ spec: {}, ...body, metadata: { ...metadata, ...stamps } });
  };
  const lines = async (name) => (await metrics.registry.metrics()).split("\n").filter((line) => line.startsWith(name));
  return { operator, metrics, put, lines };
}

const status = (phase, reason, more) => ({
  status: { phase, provider: "repoCopy", conditions: [{ type: "Ready", reason, message: "" }], ...more },
});
const ready = status("Ready", "Ready", { firstReadyAt: "2030-01-01T00:00:01Z" });
const naming = (instance) => ({ annotations: { "envop.dev/instance": instance } });
const record = (stage, more) => ({
  spec: {
    owner: { namespace: "a" },
    provider: "gpuVm",
    placement: { details: { backend: "b", image: "i", size: { gpus: 4 }, bootTimeoutMs: 1, details: {} } },
    environment: { attribution: { team: "rl", run: "7" } },
    life: { stage },
    ...more,
  },
});

test("a first Ready is timed once, as warm or cold, and kept work is not", async () => {
  const { put, lines } = rig();
  put("environments", "warm");
  put("environments", "cold");
  put("environments", "kept", {}, naming("old"));
  put("instances", "spare", record("Running", { owner: { uid: "warm" }, claimedAt: "2030-01-01T00:00:00Z" }));
  vi.advanceTimersByTime(20);
  put("environments", "warm", ready);
  vi.advanceTimersByTime(2980);
  for (const name of ["cold", "kept", "cold"]) put("environments", name, ready, naming(name));
  expect(await lines("envop_time_to_ready_seconds_sum")).toEqual([
    'envop_time_to_ready_seconds_sum{provider="repoCopy",start="warm"} 0.02',
    'envop_time_to_ready_seconds_sum{provider="repoCopy",start="cold"} 3',
  ]);
  expect(await lines("envop_environments")).toEqual(['envop_environments{phase="Ready",provider="repoCopy"} 3']);
});

test("an error counts when it begins, and a made-up provider makes no series", async () => {
  const { put, lines } = rig();
  for (const provider of ["x", "y"]) {
    put("environments", provider);
    for (const reason of ["Provisioning", "Rejected", "Rejected"])
      put("environments", provider, status("Provisioning", reason, { provider }));
  }
  expect(await lines("envop_errors_total")).toEqual(['envop_errors_total{reason="Rejected",provider="(other)"} 2']);
});

test("GPU time counts while an instance runs, and a spare's is not its claimant's", async () => {
  const { put, lines } = rig();
  const pod = { provider: { repoCopy: { resources: { limits: { cpu: 8, "nvidia.com/gpu": "1" } } } } };
  put("instances", "pod", record("Running", { provider: "repoCopy", environment: pod }));
  for (const each of [record("Starting"), record("Running", { spare: {} }), record("Running"), record("Stopped")]) {
    put("instances", "vm", each);
    vi.advanceTimersByTime(10_000);
  }
  expect(await lines("envop_pool_gpu")).toEqual(['envop_pool_gpu_seconds_total{tenant="a"} 40']);
  expect(await lines("envop_gpu")).toEqual([
    'envop_gpu_seconds_total{tenant="a",attribution_team="rl",attribution_cost_center=""} 40',
    'envop_gpu_seconds_total{tenant="a",attribution_team="",attribution_cost_center=""} 40',
  ]);
});

test("a namespace with endless attributions has 101 series, and crowds out no other", async () => {
  const { put, lines } = rig();
  const run = (namespace, team) =>
    put("instances", team, record("Running", { owner: { namespace }, environment: { attribution: { team } } }));
  for (let index = 0; index < 150; index++) run("a", `team-${index}`);
  run("b", "late");
  vi.advanceTimersByTime(1000);
  const series = await lines("envop_gpu");
  expect(series).toHaveLength(102);
  expect(series.slice(-2)).toEqual([expect.stringMatching(/other.* 200$/), expect.stringMatching(/"late".* 4$/)]);
});

test("pools, the queue and orphans are read at each scrape", async () => {
  const { operator, put, lines } = rig();
  put("templates", "app", { spec: { warm: 5 }, status: { warm: 4, ready: 3 } });
  put("instances", "lost", record("Stopped", { life: { orphaned: true } }));
  put("orphanReports", "report", { data: { report: '{"orphans":[{},{}]}' } });
  for (const key of ["good", "bad"]) operator.queue.add(key);
  const values = async (name) => (await lines(name)).map((line) => Number(line.split(" ").at(-1)));
  expect(await values("envop_pool_spares")).toEqual([5, 4, 3]);
  expect(await values("envop_orphans")).toEqual([1, 2]);
  expect(await values("envop_queue_keys")).toEqual([2, 0, 0]);
  operator.queue.start();
  await vi.advanceTimersByTimeAsync(0);
  expect(await values("envop_queue_keys")).toEqual([0, 0, 1]);
  expect(await values("envop_reconciles_total")).toEqual([1, 1]);
});

test("the docs list exactly the metrics that there are, and the alerts use no others", () => {
  const namesIn = (path) =>
    new Set(readFileSync(new URL(`../../${path}`, import.meta.url), "utf8").match(/envop_\w+/g));
  const names = rig()
    .metrics.registry.getMetricsAsArray()
    .map(({ name }) => name);
  const ours = new Set(names.filter((name) => name.startsWith("envop_")));
  const documented = [...namesIn("docs/observability.md")].map((name) => name.replace(/_bucket$/, ""));
  expect(new Set(documented)).toEqual(ours);
  expect([...namesIn("charts/environment-operator/alerts.yaml")].filter((name) => !ours.has(name))).toEqual([]);
});

test("the alerts are PromQL", () => {
  const { groups } = parse(
    readFileSync(new URL("../../charts/environment-operator/alerts.yaml", import.meta.url), "utf8"),
  );
  const strict = promql.configure({ strict: true });
  for (const { expr } of groups[0].rules) expect(() => strict.parse(expr), expr).not.toThrow();
  expect(() => strict.parse("sum by provider (envop_orphans) > 0")).toThrow(SyntaxError);
});
