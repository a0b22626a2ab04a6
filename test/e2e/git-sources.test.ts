import { beforeAll, describe, expect, test } from "vitest";
import { lfsAttributes, Repository, submodules } from "../git-server/repository.ts";
import { kubectlOnOperator } from "../cluster/operator.ts";
import { kinds, newNamespace } from "./harness.ts";
import { operatorLog } from "./operator-control.ts";
import { startPrivateGit } from "./private-git.ts";
import { demoHost } from "./ssh-hosts.ts";

let git;

beforeAll(async () => {
  git = await startPrivateGit((root, urls) => {
    const inner = new Repository(`${root}/private/inner.git`).commit({ file: "inner\n" });
    const library = new Repository(`${root}/private/library.git`).commit(
      submodules({ inner: { url: "../inner.git", commit: inner } }),
    );
    const open = new Repository(`${root}/open.git`).commit({ file: "open\n" });
    const app = new Repository(`${root}/private/app.git`, { defaultBranch: "trunk" });
    app.commit({
      ".gitattributes": lfsAttributes,
      "model.bin": { lfs: "weights\n" },
      ...submodules({
        library: { url: "../library.git", commit: library },
        open: { url: `${urls.git}/open.git`, commit: open },
      }),
    });

    const story = new Repository(`${root}/private/story.git`);
    const commits = story.commits(Array.from({ length: 52 }, (_, n) => ({ page: `${n}\n` })));
    const pull = story.commit({ page: "pull\n" }, { ref: "refs/pull/7/head", parent: commits[3] });
    story.git(["tag", "-am", "release", "v1", commits[5]]);
    new Repository(`${root}/private/empty.git`, { defaultBranch: "trunk" }).git(["gc"]);
    new Repository(`${root}/popular.git`).commit({ file: "popular\n" });
    return { commits, pull };
  });
  return git.stop;
});

async function withSecret(context, kind, change = (secret) => secret) {
  const space = await newNamespace(context);
  await space.secret("git", change(git.secrets[kind]));
  return space;
}

const source = (url, more) => ({ source: { git: { url, secretName: "git", ...more } } });
const asSavedOnWindows = (secret) =>
  Object.fromEntries(
    Object.entries(secret).map(([key, value]) => [key, `${value.trim().replaceAll("\n", "\r\n")}\r\n`]),
  );

/** Everything that the cluster shows of a namespace, and the logs of the operator and the cache. */
async function everythingShown(space, environment) {
  const objects = await Promise.all([kinds.environments, kinds.pods, kinds.claims, kinds.events].map(space.list));
  const cacheLog = await kubectlOnOperator("logs", "deployment/environment-operator-source-cache");
  return JSON.stringify([
    objects,
    await space.instances(),
    await operatorLog(),
    cacheLog,
    (await environment.plugin("logs")).stdout,
  ]);
}

describe.concurrent("a private repository", () => {
  test.for([
    ["basic", () => `${git.urls.https}/private/app.git`, "password"],
    ["bearer", () => `${git.urls.https}/private/app.git`, "bearerToken"],
    ["ssh", () => `root@${git.address}:private/app.git`, "identity"],
  ])("arrives whole with %s credentials, which are left nowhere", async ([kind, url, key], context) => {
    const space = await withSecret(context, kind, asSavedOnWindows);
    const environment = await space.ready("work", source(url()));
    expect(
      await environment.sh("cat model.bin library/inner/file open/file; git status -sb; git remote get-url origin"),
    ).toBe(`weights\ninner\nopen\n## trunk...origin/trunk\n${url()}`);
    const secret = git.secrets[kind][key].split("\n").at(key === "identity" ? 3 : 0);
    const search = `grep -rlsF -e '${secret.slice(0, -1)}'"${secret.at(-1)}" /workspace /run/envop /tmp /proc/1/environ || :`;
    expect(await environment.sh(search)).toBe("");
    expect(await everythingShown(space, environment)).not.toContain(secret);
    await expect(
      environment.sh("GIT_TERMINAL_PROMPT=0 GIT_SSH_COMMAND='ssh -oBatchMode=yes' git fetch"),
    ).rejects.toThrow("exited with 128");

    await environment.delete();
    expect(await space.keptFrom("work")).toEqual([]);
  });

  test("a clone that fails shows no token either", async (context) => {
    const space = await withSecret(context, "basic", (secret) => ({ ...secret, password: "a-wrong-token" }));
    const environment = await space.create("work", source(`${git.urls.https}/private/app.git`));
    expect(await environment.failure()).toMatchObject({ reason: "GitAuthenticationFailed" });
    expect(await everythingShown(space, environment)).not.toContain("a-wrong-token");
  });

  test("that is cached is refused to a namespace without the Secret", async (context) => {
    const url = `${git.urls.http}/private/story.git`;
    await (await withSecret(context, "basic")).ready("work", source(url));
    const stranger = await newNamespace(context);
    const [anonymous, hopeful] = await Promise.all([
      stranger.create("anonymous", source(url, { secretName: undefined })),
      stranger.create("hopeful", source(url)),
    ]);
    expect(await anonymous.failure()).toMatchObject({ reason: "GitAuthenticationFailed" });
    expect((await hopeful.reason("ValueNotFound")).message).toContain('Secret "git"');
  });

  test("an unknown host key is named", async (context) => {
    const space = await withSecret(context, "ssh", (secret) => ({
      ...secret,
      known_hosts: secret.known_hosts.replace(git.address, "other"),
    }));
    const environment = await space.create("work", source(`${git.urls.ssh}/private/story.git`));
    expect(await environment.failure()).toMatchObject({ reason: "UnknownHostKey" });
  });

  test.for(["basic", "ssh"])(
    "with exposeCredentials, git can push with %s credentials, which stay off the volume",
    async (kind, context) => {
      const space = await withSecret(context, kind);
      const url = `${kind === "ssh" ? git.urls.ssh : git.urls.https}/private/inner.git`;
      const environment = await space.ready("work", {
        ...source(url, { exposeCredentials: true }),
        branch: `by-${kind}`,
      });
      const commit = await environment.sh(
        "git commit -qm mine --allow-empty; git push -q origin HEAD; git rev-parse HEAD",
      );
      expect(await git.inPod(`git -C /repos/private/inner.git rev-parse by-${kind}`)).toBe(commit);
      expect(await environment.sh("grep -rlsE 'token-[0-9a-f]{32}|PRIVATE KEY' /workspace || :")).toBe("");
    },
  );

  test.for([
    ["a pull request", () => [{ ref: "refs/pull/7/head" }, git.pull]],
    ["an annotated tag", () => [{ ref: "v1" }, git.commits[5]]],
    ["a commit 50 back, at depth 1", () => [{ ref: git.commits[1], depth: 1 }, git.commits[1]]],
    ["a short id, at depth 1", () => [{ ref: git.commits[1].slice(0, 8), depth: 1 }, git.commits[1]]],
  ])("lands exactly on %s", async ([, choice], context) => {
    const [options, commit] = choice();
    const space = await withSecret(context, "ssh");
    const environment = await space.ready("work", {
      ...demoHost(),
      ...source(`${git.urls.ssh}/private/story.git`, options),
      branch: "feat/#12-x",
    });
    expect((await environment.ready()).summary).toMatchObject({ commit, branch: "feat/#12-x", dirty: false });
    await environment.delete();
    expect(await space.keptFrom("work")).toEqual([]);
  });

  test("sealed at a commit, it holds no object that came later", async (context) => {
    const space = await withSecret(context, "bearer");
    const environment = await space.ready(
      "work",
      source(`${git.urls.https}/private/story.git`, { ref: git.commits[0], sealHistory: true }),
    );
    expect(await environment.sh("git cat-file --batch-all-objects --batch-check='%(objecttype)' | sort")).toBe(
      "blob\ncommit\ntree",
    );
    expect(await environment.sh(`grep -rl ${git.commits[1]} /workspace/repo /workspace/.envop || :`)).toBe("");
  });

  test("that is empty gives an empty repository on its default branch", async (context) => {
    const environment = await (
      await withSecret(context, "basic")
    ).ready("work", source(`${git.urls.https}/private/empty.git`));
    expect((await environment.ready()).summary).toMatchObject({ isRepo: true, branch: "trunk", dirty: false });
  });
});

test("many environments of one repository at once cost its server one fetch", async (context) => {
  const space = await newNamespace(context);
  const spec = { source: { git: { url: `${git.urls.http}/popular.git` } } };
  const specOf = (n) => ({ ...spec, ...(n >= 1 && demoHost()), branch: `agent/${n}` });
  await Promise.all([...Array(6).keys()].map((n) => space.ready(`e${n}`, specOf(n))));
  expect(await git.fetches("/popular.git")).toBe(1);
});
