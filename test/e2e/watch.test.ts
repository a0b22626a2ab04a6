import { once } from "node:events";
import { createServer } from "node:http";
import { pino } from "pino";
import { expect, test } from "vitest";
import { Api } from "../../kube/api.ts";
import { Informer } from "../../kube/informer.ts";
import { handoverNote, Standby } from "../../operator/standby.ts";
import { connectionTo } from "../connection-to.ts";
import { api, eventually, kinds, newNamespace } from "./harness.ts";

/** Stands between a client and the real API server. `faults` says what becomes of each of the next watches. */
async function faultyApi(faults, { onTestFinished }) {
  const over = new AbortController();
  const server = createServer((request, response) => {
    const url = new URL(request.url, "http://api");
    const fault = url.searchParams.has("watch") && faults.shift();
    if (fault === "stall") return response.writeHead(200).flushHeaders();
    if (fault === "cut") return void response.writeHead(200).write('{"type":"ADD', () => response.destroy());
    if (fault === "500") return void response.writeHead(500).end("no");
    // The API server itself answers 410 to a version that it has long forgotten.
    if (fault === "410") url.searchParams.set("resourceVersion", "1");
    api.connection.stream(url.pathname + url.search, over.signal).then(
      (answer) => answer.on("error", () => {}).pipe(response),
      () => response.destroy(),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    over.abort();
    server.close().closeAllConnections();
  });
  return { api: new Api(connectionTo(server.address().port)), signal: over.signal };
}

test("a watch that stalls without closing, is cut, fails and then answers 410 misses nothing", async (context) => {
  const space = await newNamespace(context);
  // These wait for a source that never comes, so they make nothing.
  const spec = { env: [{ name: "A", valueFrom: { secretKeyRef: { name: "none", key: "a" } } }] };
  const [changed, removed] = await Promise.all([space.create("changed", spec), space.create("removed", spec)]);
  const faults = ["stall", "cut", "500", "410"];
  const faulty = await faultyApi(faults, context);
  const informer = new Informer(faulty.api, kinds.environments, { namespace: space.namespace, roundSeconds: 2 });
  const [heard, errors] = [new Set(), []];
  await informer.start(faulty.signal, (error) => errors.push(error));
  informer.subscribe((current, previous) =>
    heard.add(current ? `${current.metadata.name} ${current.spec.branch}` : `${previous.metadata.name} gone`),
  );

  await Promise.all([
    changed.patch({ branch: "new" }),
    removed.delete(),
    space.create("added", { ...spec, branch: "b" }),
  ]);
  await eventually(() =>
    expect([...heard]).toEqual(expect.arrayContaining(["changed new", "removed gone", "added b"])),
  );
  expect([faults, informer.all().length]).toEqual([[], 2]);
  // On a busy machine a sound watch can be late too, and is then taken for a stalled one.
  const isSilence = ({ message }) => message.includes("went silent");
  expect([isSilence(errors[0]), errors.filter((error) => !isSilence(error)).length]).toEqual([true, 2]);

  await changed.patch({ branch: "newer" });
  await eventually(() => expect(heard).toContain("changed newer"));
});

test("an informer never goes back behind a write that it was told of", async (context) => {
  const { namespace } = await newNamespace(context);
  const faults = Array(1000).fill("stall");
  const faulty = await faultyApi(faults, context);
  const informer = new Informer(faulty.api, kinds.configMaps, {
    namespace,
    fieldSelector: "metadata.name=counter",
    roundSeconds: 1,
  });
  await informer.start(faulty.signal, () => {});
  const counts = [];
  informer.subscribe((current) => counts.push(current.data.count));
  const { metadata } = await api.create(kinds.configMaps, {
    metadata: { namespace, name: "counter" },
    data: { count: "1" },
  });
  informer.note(await api.patch(kinds.configMaps, metadata, { data: { count: "2" } }));
  await api.patch(kinds.configMaps, metadata, { data: { count: "3" } });
  faults.length = 0;
  await eventually(() => expect(counts).toEqual(["2", "3"]));
});

test.for([
  ["a write", async (leader, { metadata }) => leader.note(await api.patch(kinds.configMaps, metadata, { data: null }))],
  ["a deletion", (leader, map) => api.delete(kinds.configMaps, map.metadata).then(() => leader.forget(map))],
])("an informer is behind one that knows of %s until its watch brings that", async ([, change], context) => {
  const { namespace } = await newNamespace(context);
  const map = await api.create(kinds.configMaps, { metadata: { namespace, name: "it" }, data: { count: "1" } });
  const stalls = Array(1000).fill("stall");
  const [deaf, lagging] = await Promise.all(
    [Array(1000).fill("stall"), stalls].map((each) => faultyApi(each, context)),
  );
  const options = { namespace, fieldSelector: "metadata.name=it", roundSeconds: 1 };
  const [leader, follower] = [deaf, lagging].map((each) => new Informer(each.api, kinds.configMaps, options));
  await leader.start(deaf.signal, () => {});
  await follower.start(lagging.signal, () => {});
  expect([follower.hasReached(leader.position), follower.hasReached({})]).toEqual([true, false]);

  await change(leader, map);
  expect(follower.hasReached(leader.position)).toBe(false);
  stalls.length = 0;
  await eventually(() => expect(follower.hasReached(leader.position)).toBe(true));
  expect(follower.all().map(({ data }) => data)).toEqual(leader.all().map(({ data }) => data));
});

test("an informer that starts from another lists nothing, and misses nothing since", async (context) => {
  const { namespace } = await newNamespace(context);
  const [kept, doomed] = await Promise.all(
    ["kept", "doomed"].map((name) => api.create(kinds.secrets, { metadata: { namespace, name } })),
  );
  const stalled = await faultyApi(Array(1000).fill("stall"), context);
  const earlier = new Informer(stalled.api, kinds.secrets, { namespace });
  await earlier.start(stalled.signal, () => {});
  await api.delete(kinds.secrets, doomed.metadata);
  await api.create(kinds.secrets, { metadata: { namespace, name: "added" } });

  const blind = Object.assign(new Api(api.connection), { list: () => Promise.reject(new Error("no listing")) });
  const later = new Informer(blind, kinds.secrets, { namespace });
  const heard = [];
  later.subscribe((current, previous) => heard.push(current?.metadata.name ?? `no ${previous.metadata.name}`));
  await later.start(stalled.signal, () => {}, earlier);
  await eventually(() => expect(heard).toEqual(["doomed", "kept", "no doomed", "added"]));
  expect(later.get(kept.metadata).metadata.uid).toBe(kept.metadata.uid);
});

test("a standby's caches are used only with a note that they have reached", async (context) => {
  const stalled = await faultyApi(Array(1000).fill("stall"), context);
  const cachesFor = (note) => new Standby(stalled.api, pino({ level: "silent" })).end(note);
  const [environments, instances] = [kinds.environments, kinds.instances].map(
    (kind) => new Informer(stalled.api, kind, { mayBeStale: true }),
  );
  await Promise.all([environments, instances].map((cache) => cache.start(stalled.signal, () => {})));
  const note = handoverNote({ environments, instances });
  expect(await cachesFor(note)).toHaveProperty("instances");

  const ahead = note.replace(/environmentinstances":\{"version":"/, (start) => `${start}99999999`);
  expect(await Promise.all([ahead, "", "{", '{"a":1}', "{}"].map(cachesFor))).toEqual(Array(5).fill(undefined));
});
