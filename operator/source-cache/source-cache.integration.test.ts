import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { PermanentError, TransientError } from "../../base/errors.ts";
import { patienceMs } from "../../test/eventually.ts";
import { failureOf, useCacheRig } from "../../test/git-server/use-cache-rig.ts";
import { submodules } from "../../test/git-server/repository.ts";
import { SourceCacheClient } from "./client.ts";

const rig = useCacheRig();
const never = new AbortController().signal;

const fetches = (name: string): number => rig.servers.http.count("fetch", `/${name}`);

test.for([
  [100, {}],
  [10, { depth: 1 }],
  [10, { sealHistory: true }],
] as const)("%i requests at once for their own branches cost one fetch: %o", async ([length, options]) => {
  const repository = rig.repository();
  const commit = repository.commit({ a: "1" });
  const request = (_: unknown, index: number) =>
    rig.main.prepare({ url: repository.url, branch: `agent/${index}`, ...options });
  const snapshots = await Promise.all(Array.from({ length }, request));
  expect(snapshots.map((snapshot) => snapshot.commit)).toEqual(Array(length).fill(commit));
  expect(fetches(repository.name)).toBe(1);
});

describe("upstream changes:", () => {
  test("a push is seen at once, and nothing is fetched without one", async () => {
    const repository = rig.repository();
    const first = repository.commit({ a: "1" });
    const early = await rig.main.prepare({ url: repository.url });
    await rig.main.prepare({ url: repository.url });
    expect(fetches(repository.name)).toBe(1);
    const second = repository.commit({ a: "2" });
    expect((await rig.main.prepare({ url: repository.url })).commit).toBe(second);

    const copy = await rig.unpack(await early.open(never), early.checkoutArguments);
    expect(await copy.git("rev-parse", "origin/main")).toBe(first);
  });

  test("what a deleted branch or a force-push dropped is not handed on", async () => {
    const repository = rig.repository();
    const [first = ""] = repository.commits([{ a: "1" }, { leaked: "a password" }]);
    const expectPlainClone = async (): Promise<void> => {
      const [copy, plain] = await Promise.all([rig.provision({ url: repository.url }), rig.plainClone(repository.url)]);
      expect(await copy.describe()).toEqual(await plain.describe());
    };
    await rig.main.prepare({ url: repository.url });
    repository.commit({ b: "1" }, { ref: "refs/heads/topic", parent: first });
    repository.git(["tag", "--annotate", "--message=Mistake", "mistake", first]);
    await rig.main.prepare({ url: repository.url });

    repository.git(["branch", "--delete", "--force", "topic"]);
    repository.commit({ c: "1" }, { ref: "refs/heads/topic/again", parent: first });
    await expectPlainClone();
    repository.git(["tag", "--delete", "mistake"]);
    await expectPlainClone();
    repository.commit({ a: "2" }, { parent: first });
    await expectPlainClone();
  });

  test("packs do not pile up", async () => {
    const repository = rig.repository();
    for (let push = 0; push < 17; push += 1) {
      repository.commit({ a: `${push}` });
      await rig.main.prepare({ url: repository.url, submodules: false, lfs: false });
    }
    const copy = await rig.provision({ url: repository.url });
    expect(await copy.git("count-objects", "--verbose")).toContain("packs: 2\n");
    expect(await copy.git("fsck")).toBe("");
  });
});

describe("sealed history", () => {
  test.for([undefined, 5])("at A, the objects of B and C are absent, in submodules too (depth %s)", async (depth) => {
    const library = rig.repository();
    const [pinned = "", later = ""] = library.commits([{ a: "old" }, { a: "new" }]);
    const repository = rig.repository();
    repository.git(["tag", "--annotate", "--message=Early", "early", repository.commit({ answer: "none" })]);
    const [a = "", b = ""] = repository.commits([
      submodules({ lib: { url: library.url, commit: pinned } }),
      { answer: "B" },
      { answer: "C" },
    ]);
    repository.git(["tag", "--annotate", "--message=The fix is in B", "late", a]);
    repository.git(["tag", "undated", a]);
    repository.git(["branch", "fix", b]);
    await rig.main.prepare({ url: repository.url });

    const copy = await rig.provision({ url: repository.url, ref: a, branch: "fix", sealHistory: true, depth });
    const tags = depth ? [] : ["refs/tags/early"];
    const reachable = repository.git(["rev-list", "--objects", "--no-object-names", a, ...tags]).split("\n");
    expect(await copy.objects()).toEqual(reachable.sort());
    expect((await copy.git("for-each-ref", "--format=%(refname)")).split("\n")).toEqual(["refs/heads/fix", ...tags]);
    expect(await copy.git("rev-parse", "HEAD")).toBe(a);
    expect(await copy.git("-C", "lib", "count-objects", "--verbose")).toContain("in-pack: 3\n");
    const archive = (await buffer(await copy.snapshot.open(never))).toString("latin1");
    expect(archive).not.toMatch(new RegExp(`${b}|${later}|FETCH_HEAD|/logs/`));
  });
});

describe("disk", () => {
  const sized = (kibibytes: number): string => {
    const repository = rig.repository();
    repository.commit({ data: randomBytes(kibibytes * 1024) });
    return repository.url;
  };

  test("the least recently used repository makes room, and its snapshot must be prepared again", async () => {
    const cache = await rig.startCache({ maxBytes: 2 ** 20 });
    const [first, second, third] = [sized(350), sized(350), sized(350)];
    const kept = await cache.prepare({ url: first });
    const evicted = await cache.prepare({ url: second });
    await cache.prepare({ url: first });
    await cache.prepare({ url: third });
    expect(await failureOf(evicted.open(never))).toBeInstanceOf(TransientError);
    expect((await buffer(await kept.open(never))).length).toBeGreaterThan(350 * 1024);
    expect((await cache.prepare({ url: second })).commit).toBe(evicted.commit);
  });

  test("a repository past the limit is refused and leaves nothing, but its tip alone may fit", async () => {
    const cache = await rig.startCache({ maxBytes: 2 ** 20 });
    const repository = rig.repository();
    repository.commits([{ data: randomBytes(1200 * 1024) }, { data: "small" }]);
    const failure = await failureOf(cache.prepare({ url: repository.url }));
    expect(failure).toBeInstanceOf(PermanentError);
    expect(failure).toMatchObject({ reason: "RepositoryTooLarge", message: expect.stringContaining("1 MiB") });
    expect(readdirSync(join(cache.directory, "entries"))).toEqual([]);
    expect((await rig.provision({ url: repository.url, depth: 1 }, cache)).read("data")).toBe("small");
  });

  test("a repository that fits only once is fetched afresh after a force-push", async () => {
    const cache = await rig.startCache({ maxBytes: 2 ** 20 });
    const repository = rig.repository();
    const [first] = repository.commits([{ data: randomBytes(600 * 1024) }, { a: "1" }]);
    await cache.prepare({ url: repository.url });
    const rewritten = repository.commit({ a: "2" }, { parent: first });
    expect(await failureOf(cache.prepare({ url: repository.url }))).toBeInstanceOf(TransientError);
    expect((await cache.prepare({ url: repository.url })).commit).toBe(rewritten);
  });

  test("a small repository that stands for a billion files is refused", async () => {
    const repository = rig.repository();
    let tree = repository.git(["rev-parse", `${repository.commit({ a: "1" })}^{tree}`]);
    for (let level = 0; level < 3; level += 1) {
      tree = repository.git(
        ["mktree"],
        Array.from({ length: 1000 }, (_, name) => `040000 tree ${tree}\t${name}\n`).join(""),
      );
    }
    repository.setTree(tree);
    expect(await failureOf(rig.main.prepare({ url: repository.url }))).toMatchObject({ reason: "RepositoryTooLarge" });
  });

  test("a snapshot expires before its mirror does", async () => {
    const cache = await rig.startCache();
    const repository = rig.repository();
    repository.commit({ a: "1" });
    const snapshot = await cache.prepare({ url: repository.url });
    cache.cache.expire(Date.now() + 3_600_000);
    expect(await failureOf(snapshot.open(never))).toBeInstanceOf(TransientError);
    await cache.prepare({ url: repository.url });
    expect(fetches(repository.name)).toBe(1);
  });
});

describe("interruptions", () => {
  test("an abort ends git's connection", async () => {
    const reached = Promise.withResolvers<ServerResponse>();
    rig.servers.http.intercept = (_, response) => (reached.resolve(response), true);
    const controller = new AbortController();
    const attempt = failureOf(rig.main.prepare({ url: rig.repository().url }, controller.signal));
    const response = await reached.promise;
    controller.abort(new Error("no longer wanted"));
    await once(response, "close", { signal: AbortSignal.timeout(patienceMs) });
    expect((await attempt).message).toBe("no longer wanted");
  });

  test("the stream errors when the cache goes away, and the cache is then unavailable", async () => {
    const cache = await rig.startCache();
    const repository = rig.repository();
    repository.commit({ ".gitattributes": "* filter=lfs", big: { lfs: "x".repeat(32 * 2 ** 20) } });
    const archive = await (await cache.prepare({ url: repository.url })).open(never);
    await cache.stop();
    await expect(buffer(archive)).rejects.toThrow("aborted");
    expect(await failureOf(cache.prepare({ url: repository.url }))).toMatchObject({ reason: "SourceCacheUnavailable" });
  });

  test("an archive that stops between two members asks for another try", async () => {
    const repository = rig.repository();
    repository.commit({ a: "1" });
    const snapshot = await rig.main.prepare({ url: repository.url });
    const archive = await buffer(await snapshot.open(never));
    const cut = Readable.from([archive.subarray(0, archive.indexOf(".git/snapshot-complete"))]);
    await expect(rig.unpack(cut, snapshot.checkoutArguments)).rejects.toMatchObject({ exitCode: 75 });
  });
});

test("a client without the key is not served", async () => {
  const before = rig.servers.http.requests.length;
  const stranger = new SourceCacheClient({ url: rig.main.url, key: "another key" });
  const request = { url: rig.repository().url, submodules: true, lfs: true, sealHistory: false };
  expect(await failureOf(stranger.prepare(request, never))).toMatchObject({ reason: "SourceCacheUnavailable" });
  expect(rig.servers.http.requests).toHaveLength(before);
});

test("a cache that takes the connection and says nothing is unavailable", async () => {
  await using silent = createServer((socket) => socket.on("error", () => {}).resume()).listen(0, "127.0.0.1");
  await once(silent, "listening");
  const url = `https://127.0.0.1:${(silent.address() as AddressInfo).port}`;
  const client = new SourceCacheClient({ url, key: "any", connectTimeoutMs: 200 });
  expect(await failureOf(client.openSetupResult("any", never))).toMatchObject({
    reason: "SourceCacheUnavailable",
    message: expect.stringContaining("connecting timed out"),
  });
});
