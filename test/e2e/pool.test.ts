import { describe, test } from "vitest";
import { api, eventually, example, kinds, newNamespace, nothing, onGitServer, run, sleep } from "./harness.ts";
import { isWarm, newTemplate, stepsOf } from "./pools.ts";
import { troubledRepository } from "./slow-git.ts";
import { demoHost } from "./ssh-hosts.ts";

const variable = (name, value) => ({ name, value });

/** A repository of the test's own, and a way to commit on one of its branches. */
async function ownRepository() {
  const { spec } = await troubledRepository();
  const directory = `/srv/git/${spec.source.git.url.split("/").at(-1)}`;
  const commitOn = (branch) =>
    onGitServer(`cd ${directory}
      id=$(git -c user.name=t -c user.email=t@example.com commit-tree -p main -m ${branch}$$ main^{tree})
      git update-ref refs/heads/${branch} $id; echo $id`);
  return { source: spec.source, commitOn };
}

describe.concurrent("a pool", () => {
  test("gives the same workspace warm and cold, from one run of setup that saw only the template", async (context) => {
    const { expect } = context;
    const space = await newNamespace(context);
    const setup = `mkdir -p deps && echo deps >>.git/info/exclude
      echo "$SHARED $OWN $(git branch --show-current) $(date +%s%N)" | tee deps/made ~/made; ln -s made deps/link`;
    const environment = { ...example, env: [variable("SHARED", "template")], setup: { run: setup } };
    const pool = await newTemplate(space, { environment, warm: 2 });
    const { commit } = await pool.full({ warm: 2, ready: 2 });
    await space.secret("own", { value: "it's secret" });
    const own = (name) => ({
      branch: `agent/${name}`,
      env: [variable("SHARED", "mine"), { name: "OWN", valueFrom: { secretKeyRef: { name: "own", key: "value" } } }],
      attribution: { team: "rl" },
      lifetime: { ttl: "1h" },
    });

    await space.kubectl("scale", "environmenttemplate", "pool", "--replicas=1");
    await pool.full({ warm: 1 });
    const warm = await pool.claim("warm", own("warm"));
    await pool.patch({ warm: 0 });
    await pool.full({ warm: 0 });
    const cold = await pool.claim("cold", own("cold"));
    expect(await stepsOf(warm)).toEqual(["spare"]);
    expect(await stepsOf(cold)).toEqual(["machine", "restore"]);

    const look = `echo "$SHARED $OWN"; cat deps/link ~/made; git config user.name; git status --short --branch
      git for-each-ref; find . ~ -name .git -prune -o -printf '%m %p\\n' | sort`;
    const seen = await warm.sh(look);
    expect(seen).toMatch(/^mine it's secret\ntemplate {2}main (\d+)\ntemplate {2}main \1\nwarm\n## agent\/warm\n/);
    expect(await cold.sh(look)).toBe(seen.replaceAll("warm", "cold"));
    const { summary, expiresAt, firstReadyAt } = (await warm.get()).status;
    expect(summary).toMatchObject({ commit, branch: "agent/warm", baseBranch: "main", dirty: false });
    expect(Date.parse(expiresAt) - Date.parse(firstReadyAt)).toBe(3_600_000);
    await eventually(async () => {
      const labelled = await space.kubectl("get", "pods,pvc", "-l", "attribution.envop.dev/team=rl", "-o", "name");
      expect(labelled.split("\n")).toHaveLength(4);
      expect((await warm.plugin("logs")).stdout).toContain(`Take a spare of template pool, at ${commit}`);
    });

    // Case 3.
    await warm.sh("echo mine >edit");
    const { handle } = (await warm.get()).status;
    await pool.patch({ environment: { provider: { repoCopy: { storage: { size: "1Gi" } } }, source: null } });
    await pool.full();
    await warm.plugin("suspend");
    await warm.plugin("resume");
    expect((await warm.ready()).handle.persisted.claimName).toBe(handle.persisted.claimName);
    expect(await warm.sh("cat edit; git branch --show-current")).toBe("mine\nagent/warm");

    await space.kubectl("delete", "environmenttemplate", "pool");
    await Promise.all([warm.delete(), cold.delete()]);
    const [kept] = await space.keptFrom("warm");
    await kept.plugin("resume");
    expect(await kept.sh('cat edit; echo "$SHARED"')).toBe("mine\nmine");
    expect(await space.keptFrom("cold")).toEqual([]);
  });

  test("never hands out a spare that was used, or one of an older template (case 30)", async (context) => {
    const { expect } = context;
    const space = await newNamespace(context);
    const environment = { ...example, env: [variable("VERSION", "1")], setup: { run: "echo $VERSION >~/version" } };
    const pool = await newTemplate(space, { environment, warm: 1, refresh: "1h" });
    await pool.full();
    const [touched] = await pool.spares();
    await space.exec(touched.metadata.name, "sh", "-c", "echo junk >>repo/README.md");
    const first = await pool.claim("first");
    expect(await first.sh("git status --short")).toBe("");
    expect((await first.get()).status.handle.persisted.podUid).not.toBe(touched.spec.handle.persisted.podUid);

    await pool.full();
    await pool.patch({ environment: { env: [variable("VERSION", "2")] } });
    const second = await pool.claim("second");
    expect(await second.sh("cat ~/version")).toBe("2");

    await pool.full();
    const third = await pool.claim("third");
    expect(await isWarm(third)).toBe(true);
    const used = (await third.get()).status.handle.persisted.podName;
    await Promise.all([first.delete(), second.delete(), third.delete()]);
    await eventually(async () => expect(await api.get(kinds.instances, { name: used })).toBeUndefined());
    await space.kubectl("delete", "environmenttemplate", "pool");
    await space.comesTo(nothing);
  });

  test("follows the ref, and starts cold for an existing branch or another commit", async (context) => {
    const { expect } = context;
    const space = await newNamespace(context);
    const { source, commitOn } = await ownRepository();
    const pool = await newTemplate(space, { environment: { ...demoHost(), source }, warm: 2, refresh: "1s" });
    const { commit: first } = await pool.full();
    // It must go on looking when it has been at rest.
    await sleep(3000);
    const pushed = await commitOn("pushed");
    const second = await commitOn("main");
    await pool.full({ commit: second, ready: 2 });

    const factsOf = async (each) => [
      await isWarm(each),
      await each.sh("git rev-parse HEAD; git branch --show-current"),
    ];
    expect(await factsOf(await pool.claim("tip", { branch: "main/fix" }))).toEqual([true, `${second}\nmain/fix`]);
    const resumed = await pool.claim("resumed", { branch: "pushed" });
    expect(await factsOf(resumed)).toEqual([false, `${pushed}\npushed`]);
    const pinned = await pool.claim("pinned", { source: { git: { ref: first } } });
    expect(await factsOf(pinned)).toEqual([false, first]);
  });

  test("resumes a branch that an environment pushed since the last refresh", async (context) => {
    const { expect } = context;
    const space = await newNamespace(context);
    const { source } = await ownRepository();
    const pool = await newTemplate(space, { environment: { ...demoHost(), source }, warm: 2, refresh: "1h" });
    await pool.full();
    const first = await pool.claim("first", { branch: "work" });
    const commit = await first.sh("git commit -qm work --allow-empty; git push -q origin work; git rev-parse HEAD");
    await first.delete();
    expect(await (await pool.claim("second", { branch: "work" })).sh("git rev-parse HEAD")).toBe(commit);
  });

  test("runs start again for a claim's own variables, and only then", async (context) => {
    const { expect } = context;
    const space = await newNamespace(context);
    const start = { run: 'echo "$WHO" | tee last >>~/starts' };
    const environment = { ...demoHost(), env: [variable("WHO", "template")], start, lifetime: { idleTimeout: "1h" } };
    const pool = await newTemplate(space, { environment, warm: 2 });
    await pool.full();
    const [plain, own] = await Promise.all([
      pool.claim("plain", { branch: "new" }),
      pool.claim("own", { env: [variable("WHO", "own")] }),
    ]);
    expect(await plain.sh("cat ~/starts; git branch --show-current")).toBe("template\nnew");
    expect(await own.sh("cat ~/starts")).toBe("template\nown");
    await Promise.all([plain.delete(), own.delete()]);
    expect(await space.list(kinds.environments)).toEqual([]);
  });

  test("with a bad image holds no more than it should, slows down and says why (case 29)", async (context) => {
    const { expect } = context;
    const space = await newNamespace(context);
    const provider = { repoCopy: { image: process.env.NO_SHELL_IMAGE } };
    const pool = await newTemplate(space, { environment: { provider }, warm: 5 });
    const names = new Set();
    const gaps = new Map();
    await eventually(async () => {
      const spares = await pool.spares();
      expect.soft(spares.length).toBeLessThanOrEqual(5);
      for (const { metadata } of spares) names.add(metadata.name);
      const { status } = await api.get(kinds.templates, { namespace: space.namespace, name: "pool" });
      const at = /tried again at (\S+):/.exec(status.conditions?.[0].message)?.[1];
      const { spec } = spares.find((spare) => spare.spec.life.stage === "Stopped") ?? {};
      if (at && spec && spares.length === 1 && Date.parse(at) > Date.parse(spec.life.since))
        gaps.set(spec.spare.failures, Date.parse(at) - Date.parse(spec.life.since));
      expect(Math.max(...gaps.values())).toBeGreaterThanOrEqual(10_000);
    });
    expect(names.size).toBe(5);
    await pool.until({ reason: "MissingTool", message: expect.stringMatching(/^0 of 5 .* has no sh/), ready: 0 });

    await pool.patch({ environment: { provider: null }, warm: 1 });
    await pool.full({ ready: 1 });
  });

  test("is waited for by an Environment that comes first, and a merged spec is held to the rules", async (context) => {
    const { expect } = context;
    const space = await newNamespace(context);
    const early = await space.create("early", { templateName: "pool", lifetime: { retireGrace: "0s" } });
    expect((await early.reason("TemplateNotFound")).message).toBe('waiting for EnvironmentTemplate "pool"');
    const pool = await newTemplate(space, { environment: { ...demoHost(), lifetime: { afterDestroy: "Delete" } } });
    expect((await early.ready()).provider).toBe("sshHost");
    await early.annotate("retire");
    await early.gone();

    const partial = await space.create("partial", { templateName: "pool", source: { git: { ref: "main" } } });
    expect((await partial.failure()).message).toBe("with template pool, the spec is not valid: source.git needs url");
    await pool.patch({ environment: example });
    await partial.phase("Ready");

    await pool.patch({ environment: { source: { git: null, environment: "partial" } }, warm: 1 });
    await pool.until({ reason: "CannotWarm", warm: 0 });
    const { stderr } = await run("kubectl", [
      "-n",
      space.namespace,
      "patch",
      "env",
      "partial",
      "--type=merge",
      "-p",
      '{"spec":{"templateName":"other"}}',
    ]);
    expect(stderr).toContain("spec.templateName cannot change after the first Ready");
  });
});
