import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { readyCondition } from "../../crds/ready.ts";
import { instanceKey, requestKey } from "../../crds/names.ts";
import { Api, queryPath } from "../../kube/api.ts";
import { Connection, ignoring } from "../../kube/connection.ts";
import * as kinds from "../../kube/resources.ts";
import { EnvironmentClient } from "../../client/environment-client.ts";
import { createNamespace } from "../cluster/namespace.ts";
import { demoPod, execIn } from "../cluster/pod-exec.ts";
import { eventually, patienceMs } from "../eventually.ts";

export { eventually, kinds, sleep };
export const api = new Api(Connection.load());
export const gitServer = "http://git.envop-demo.svc.cluster.local";
export const example = { source: { git: { url: `${gitServer}/example.git` } } };
export const never = new AbortController().signal;

export function run(program, words, input = "") {
  return new Promise((resolve) => {
    const child = execFile(program, words, { encoding: "buffer", maxBuffer: 2 ** 28 }, (error, bytes, stderr) => {
      resolve({ code: error?.code ?? 0, bytes, stdout: bytes.toString(), stderr: stderr.toString() });
    });
    child.stdin.on("error", () => {}).end(input);
  });
}

export async function succeed(program, words, input) {
  const { code, stdout, stderr } = await run(program, words, input);
  if (code !== 0) throw new Error(`${program} ${words.join(" ")} exited with ${code}: ${stderr}`);
  return stdout.trim();
}

export const kubectl = (...words) => succeed("kubectl", words);

/** `kubectl wait` would fail on a pod whose conditions are not there yet. */
export const runningPod = (key) =>
  eventually(async () => {
    const pod = await api.get(kinds.pods, key);
    expect(pod.status.conditions).toContainEqual(expect.objectContaining({ type: "Ready", status: "True" }));
    return pod;
  });

/** Runs a script on the demo git server, where repositories are /srv/git/NAME.git. */
export const onGitServer = (script) => onDemoPod("app=git", "sh", "-ec", script);

export const onDemoPod = async (label, ...words) => execIn(api, (await demoPod(api, label)).metadata, words);

/** An image with Node, git and sshd. */
export const servicesImage = async () => (await demoPod(api, "app=git")).spec.containers[0].image;

export async function removeByForce(kind, { metadata }) {
  await api.patch(kind, metadata, { metadata: { finalizers: [] } });
  await api.delete(kind, metadata);
}

/** What must hold of every status that any test sees. */
function checkStatus({ metadata, status }) {
  if (!status.phase) return;
  const types = status.conditions.map(({ type }) => type);
  const isReady = readyCondition(status).status === "True";
  expect(status.observedGeneration).toBeLessThanOrEqual(metadata.generation);
  expect(types.includes("Reconciling") && types.includes("Stalled")).toBe(false);
  if (isReady)
    expect([status.phase, types, Boolean(status.handle)]).toEqual([
      expect.stringMatching(/^Ready|Retiring$/),
      ["Ready"],
      true,
    ]);
  if (status.phase === "Failed") expect(types).toContain("Stalled");
  if (status.phase === "Provisioning" || status.phase === "Destroying") expect(types).toHaveLength(2);
}

export class TestEnvironment {
  constructor(namespace, name) {
    this.key = { namespace, name };
    this.name = name;
    this.client = new EnvironmentClient(api, namespace, name);
  }

  get = () => api.get(kinds.environments, this.key);
  patch = (spec) => api.patch(kinds.environments, this.key, { spec });
  annotate = (request, value = new Date().toISOString()) =>
    api.patch(kinds.environments, this.key, { metadata: { annotations: { [requestKey(request)]: value } } });
  plugin = (verb, ...rest) => run("kubectl-env", [verb, "-n", this.key.namespace, this.name, ...rest]);

  /** Resolves to the first status, of the current spec, for which `holds(status, readyCondition)`. */
  async until(holds, timeout = patienceMs) {
    let last;
    const matches = (environment) => {
      checkStatus((last = environment));
      const { metadata, status } = environment;
      return status.observedGeneration === metadata.generation && Boolean(holds(status, readyCondition(status)));
    };
    const found = await this.client.until(matches, AbortSignal.timeout(timeout)).catch((cause) => {
      throw new Error(`${this.name} never met ${holds}: ${JSON.stringify(last?.status)}`, { cause });
    });
    if (!found) throw new Error(`${this.name} is gone, and never met ${holds}`);
    return { ...found.status, ...readyCondition(found.status) };
  }

  /** Like `until`, for a status that `action` brings about and that may not last: it acts once the watch has begun. */
  async through(action, holds) {
    const watching = Promise.withResolvers();
    const seen = this.until((...status) => (watching.resolve(), holds(...status)));
    const [status] = await Promise.all([seen, watching.promise.then(action)]);
    return status;
  }

  phase = (phase, timeout) => this.until((status) => status.phase === phase, timeout);
  reason = (reason, timeout) => this.until((_, ready) => ready.reason === reason, timeout);

  /** A slow clean-up adds a remark to the message for as long as it lasts. This waits for the cause alone. */
  failure = (timeout) =>
    this.until(({ phase }, ready) => phase === "Failed" && !ready.message.includes("(cleaning up: "), timeout);

  async ready(timeout) {
    const status = await this.until(({ phase }, ready) => ready.status === "True" || phase === "Failed", timeout);
    if (status.phase === "Failed") throw new Error(`${this.name} failed: ${status.reason}: ${status.message}`);
    return status;
  }

  inStep = (key) => this.until(({ steps }) => steps?.some((step) => step.key === key && step.state === "Running"));

  async sh(script) {
    await using client = new EnvironmentClient(api, this.key.namespace, this.name);
    const { code, stdout, stderr } = await (await client.connect()).exec(["sh", "-ec", script], { keepBytes: 2 ** 24 });
    if (code !== 0) throw new Error(`"${script}" exited with ${code}: ${stderr}`);
    return stdout.trim();
  }

  async startDelete() {
    await api.delete(kinds.environments, (await this.get()).metadata);
  }

  async gone(timeout = patienceMs) {
    await this.client
      .until(() => false, AbortSignal.timeout(timeout))
      .catch(async (cause) => {
        throw new Error(`${this.name} is still there: ${JSON.stringify((await this.get())?.status)}`, { cause });
      });
  }

  async delete() {
    await this.startDelete();
    await this.gone();
  }

  /** Also the name of its pod and its claim. */
  async instanceName() {
    return (await this.get()).metadata.annotations?.[instanceKey];
  }
}

/** Ends all that runs in it. Deleting the namespace would cost the cluster hundreds of requests. */
async function empty(namespace) {
  const deleteAll = (kind, selector) =>
    api.connection.request({ method: "DELETE", path: queryPath(kind, { namespace, ...selector }, {}) });
  await Promise.all([deleteAll(kinds.templates), deleteAll(kinds.pods, { labelSelector: `!${instanceKey}` })]);
  for (const { metadata } of (await api.list(kinds.environments, { namespace })).items) {
    await api.patch(kinds.environments, metadata, { spec: { unsavedWork: "Discard" } }).catch(ignoring(404, 422));
    await api.delete(kinds.environments, metadata);
  }
}

/** A namespace that enforces Pod Security `restricted`, and is emptied when the test ends. */
export async function newNamespace({ onTestFinished }) {
  const metadata = await createNamespace(api, "test");
  const namespace = metadata.name;
  onTestFinished(() => (process.env.ENVOP_TEST_EXCLUSIVE ? api.delete(kinds.namespaces, metadata) : empty(namespace)));
  const list = async (kind) => (await api.list(kind, { namespace })).items;
  const environment = (name) => new TestEnvironment(namespace, name);

  const space = {
    namespace,
    list,
    environment,
    kubectl: (...words) => kubectl("-n", namespace, ...words),
    /** Runs a command in a pod behind the operator's back: it counts as no activity. */
    exec: (name, ...words) => execIn(api, { namespace, name }, words),
    apply: (object) => succeed("kubectl", ["-n", namespace, "apply", "-f", "-"], JSON.stringify(object)),
    async create(name, spec = {}, more = {}) {
      await api.create(kinds.environments, { metadata: { namespace, name, ...more }, spec });
      return environment(name);
    },
    async ready(name, spec, more) {
      const created = await space.create(name, spec, more);
      await created.ready();
      return created;
    },
    secret: (name, stringData) => api.create(kinds.secrets, { metadata: { namespace, name }, stringData }),
    /** Resolves once it is enforced, which is when its status has been worked out. */
    async quota(hard) {
      const path = `/api/v1/namespaces/${namespace}/resourcequotas`;
      await api.connection.request({ method: "POST", path, body: { metadata: { name: "quota" }, spec: { hard } } });
      await eventually(async () => {
        const { status } = await api.connection.request({ method: "GET", path: `${path}/quota` });
        expect(Object.keys(status.used).sort()).toEqual(Object.keys(hard).sort());
      });
    },
    instances: async () =>
      (await api.list(kinds.instances)).items.filter(({ spec }) => spec.owner?.namespace === namespace),
    async count() {
      const [pods, claims, instances] = await Promise.all([list(kinds.pods), list(kinds.claims), space.instances()]);
      return { pods: pods.length, claims: claims.length, instances: instances.length };
    },
    comesTo: (counts) => eventually(async () => expect(await space.count()).toEqual(counts)),
    /** The Environments that hold work kept from `name`. */
    async keptFrom(name) {
      const { items } = await api.list(kinds.environments, { namespace, labelSelector: `envop.dev/kept-from=${name}` });
      return items.map((each) => environment(each.metadata.name));
    },
    events: async () =>
      (await list(kinds.events)).filter(({ involvedObject }) => involvedObject.kind === "Environment"),
    /** Events are written beside the work, so one can come after the status that it tells of. */
    event: (reason, name) =>
      eventually(async () => {
        const matches = (event) => event.reason === reason && event.involvedObject.name === name;
        const event = (await space.events()).find(matches);
        expect(event, `an Event ${reason} of ${name}`).toBeDefined();
        return event;
      }),
  };
  return space;
}

export const nothing = { pods: 0, claims: 0, instances: 0 };
export const oneOfEach = { pods: 1, claims: 1, instances: 1 };
