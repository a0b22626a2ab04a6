import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { Client } from "../../client/index.ts";
import { requestKey } from "../../crds/names.ts";
import { api, eventually, example, newNamespace, nothing, succeed } from "./harness.ts";
import { newTemplate } from "./pools.ts";
import { demoHost } from "./ssh-hosts.ts";
import { newUser } from "./user.ts";

async function sh(host, script) {
  const { code, stdout, stderr } = await host.exec(["sh", "-ec", script]);
  if (code !== 0) throw new Error(`"${script}" exited with ${code}: ${stderr}`);
  return stdout.trim();
}

const heartbeatOf = async (environment) => (await environment.get()).metadata.annotations?.[requestKey("heartbeat")];

const work = `echo committed >committed; git add committed; git commit -qm Add
echo staged >staged; git add staged; echo unstaged >>staged
git rm -q --cached "$(git ls-tree --name-only HEAD~ | grep -v '^[.]' | head -1)"
printf '\\0\\1\\377' >binary; printf 'caf\\351\\r\\n' >'latin 1'; printf x >tool; chmod +x tool; ln -s tool link
echo ignored >>.git/info/exclude; echo no >ignored`;
const repositoryState = "cksum .git/index; find .git/objects -type f | sort | cksum";

/** The tree that `patch` makes of the commit that the environment began at. */
async function treeAfter(patch, host, base, { onTestFinished }) {
  const directory = await mkdtemp(`${tmpdir()}/envop-diff-`);
  onTestFinished(() => rm(directory, { recursive: true }));
  const archive = await host.spawn(["git", "archive", base]);
  archive.stderr.resume();
  await succeed("tar", ["-xC", directory], Buffer.concat(await archive.stdout.toArray()));
  return succeed("sh", ["-ec", 'cd "$0"; git init -q; git apply -; git add -Af; git write-tree', directory], patch);
}

describe.concurrent("the library", () => {
  // From outside the cluster the demo SSH host is reached through its pod, which a namespace's user may not do.
  test.for([
    ["a pod, as a namespace's user", {}, true],
    ["an SSH host", demoHost(), false],
  ])("takes an environment through its life on %s", async ([, provider, asUser], context) => {
    const space = await newNamespace(context);
    const { kubeconfig } = asUser ? await newUser(context, space.namespace) : {};
    const client = new Client({ kubeconfig, namespace: space.namespace });
    const spec = { ...example, ...provider, env: [{ name: "GREETING", value: "it's me" }], lifetime: { ttl: "1h" } };
    await using environment = await client.create({ spec, labels: { task: "412" } });
    const news = [];
    const { status } = await environment.wait({ onProgress: (progress) => news.push(...progress.news) });
    expect(news.filter((line) => line.startsWith("Check out"))).not.toEqual([]);
    expect((await client.list({ labelSelector: "task=412" })).map(({ metadata }) => metadata.name)).toEqual([
      environment.name,
    ]);
    expect(await client.list({ labelSelector: "task=413" })).toEqual([]);

    const host = await environment.connect();
    expect(await heartbeatOf(environment)).toBeUndefined();
    expect(await sh(host, 'echo "$PWD $GREETING"')).toBe(`${status.handle.root} it's me`);
    const placed = await host.exec(["sh", "-c", 'echo "$PWD $GREETING"'], { cwd: ".git", env: { GREETING: "mine" } });
    expect(placed.stdout).toBe(`${status.handle.root}/.git mine\n`);
    await eventually(async () => expect(await heartbeatOf(environment)).toBeDefined());

    expect(await environment.diff()).toHaveLength(0);
    await sh(host, work);
    const before = await sh(host, repositoryState);
    const patch = await environment.diff();
    expect(await sh(host, repositoryState)).toBe(before);
    const tree = await sh(host, "export GIT_INDEX_FILE=.git/other; git add -A; git write-tree");
    expect(await treeAfter(patch, host, status.summary.commit, context)).toBe(tree);
    expect(await text(environment.streamDiff({ stat: true, paths: ["staged"] }))).toBe("2\t0\tstaged\n");
    await expect(environment.diff({ maxBytes: 10 })).rejects.toMatchObject({ limit: "output" });
    await expect(environment.diff({ base: "--output=x" })).rejects.toThrow('"--output=x" is not a commit');

    const fork = await environment.fork({ spec: { branch: "other" } });
    await fork.wait();
    expect(await sh(await fork.connect(), 'git branch --show-current; echo "$GREETING"')).toBe("other\nit's me");
    expect((await fork.diff()).equals(patch)).toBe(true);
    expect(await fork.destroy({ discard: true })).toEqual({});

    const extended = await environment.extend("30m");
    expect(Date.parse(extended.status.expiresAt) - Date.parse(status.expiresAt)).toBe(30 * 60_000);
    await environment.suspend();
    await expect(host.exec(["true"])).rejects.toMatchObject({ reason: "Suspended" });
    await environment.resume();
    expect(await sh(host, "cat committed")).toBe("committed");

    const { keptAs } = await environment.destroy();
    expect((await client.list()).map(({ metadata }) => metadata.name)).toEqual([keptAs]);
    await client.environment(keptAs).destroy();
    await space.comesTo(nothing);
  });

  test("says why an environment failed, follows its transcript, and destroys it at the end of a block", async (context) => {
    const space = await newNamespace(context);
    const client = new Client({ namespace: space.namespace });
    {
      const spec = { ...demoHost(), setup: { run: "echo first; sleep 2; echo second; exit 3" } };
      await using environment = await client.create({ name: "broken", spec });
      const [followed, error] = await Promise.all([
        Array.fromAsync(environment.followTranscript()),
        environment.wait().catch((cause) => cause),
      ]);
      expect(error).toMatchObject({ reason: "SetupFailed", environment: { status: { phase: "Failed" } } });
      for (const whole of [followed.join(""), await environment.transcript()]) {
        expect(whole.split("\n").filter((line) => ["first", "second"].includes(line))).toEqual(["first", "second"]);
      }
      await expect(environment.connect()).rejects.toThrow("is not ready");
      await expect(environment.resume()).rejects.toThrow("retry");
      await environment.retry({ wait: false });
    }
    await expect(client.get("broken")).rejects.toMatchObject({ reason: "NotFound" });
  });

  test("works in a warm claim at once, and learns what its destroy kept", async (context) => {
    const space = await newNamespace(context);
    const template = await newTemplate(space, { environment: { ...example, ...demoHost() }, warm: 1 });
    await template.full();
    const environment = await new Client({ namespace: space.namespace }).create({ spec: { templateName: "pool" } });
    await environment.wait();
    await sh(await environment.connect(), "echo new >new");
    expect(await text(environment.streamDiff({ stat: true }))).toBe("1\t0\tnew\n");
    expect(await environment.destroy()).toEqual({ keptAs: expect.stringContaining("-kept-") });
  });

  test("waits for many at once with few watches and no reads", async (context) => {
    const space = await newNamespace(context);
    const client = new Client({ namespace: space.namespace });
    // A spy would forget its calls whenever another test starts.
    const calls = [];
    const { connection } = client.api;
    const [stream, request] = [connection.stream.bind(connection), connection.request.bind(connection)];
    connection.stream = (...words) => (calls.push("WATCH"), stream(...words));
    connection.request = (asked) => (calls.push(asked.method), request(asked));
    const spec = { provider: { sshHost: { backendName: "absent" } }, lifetime: { provisionTimeout: "1s" } };
    const all = [];
    while (all.length < 10) all.push(await client.create({ spec }));
    const errors = await Promise.all(all.map((each) => each.wait().catch((error) => error)));
    expect(errors.map(({ environment }) => environment.metadata.name)).toEqual(all.map(({ name }) => name));
    // On a machine so slow that a watch has to be renewed, there are more.
    if (Date.now() - Date.parse(errors[0].environment.metadata.creationTimestamp) > 25_000) return;
    expect(calls).toEqual([...all.map(() => "POST"), "WATCH"]);
  });

  test("checks without storing, refuses a misspelt field, and stops waiting when told", async (context) => {
    const { namespace } = await newNamespace(context);
    const client = new Client({ namespace }, api);
    await using tried = await client.create({ generateName: "try-", spec: example, dryRun: true });
    expect(tried.latest).toMatchObject({ metadata: { name: expect.stringMatching(/^try-\w+$/) }, spec: example });
    await expect(client.create({ spec: { brunch: "x" } })).rejects.toThrow('unknown field "spec.brunch"');
    await expect(client.create({ signal: AbortSignal.abort(new Error("enough")) })).rejects.toThrow("enough");
    expect(() => client.environment("a,b=c")).toThrow("not the name");
    expect(await client.list()).toEqual([]);

    const abort = new AbortController();
    const waiting = await client.create({ spec: { templateName: "absent" } });
    const onProgress = () => abort.abort(new Error("enough"));
    await expect(waiting.wait({ signal: abort.signal, onProgress })).rejects.toThrow("enough");
    const everywhere = await new Client({}, api).list({ allNamespaces: true });
    expect(everywhere.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`)).toContain(
      `${namespace}/${waiting.name}`,
    );
  });
});
