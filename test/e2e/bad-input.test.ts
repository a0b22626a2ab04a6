import { describe, expect, test } from "vitest";
import { pathOf } from "../../kube/resources.ts";
import { api, example, gitServer, kinds, newNamespace, nothing } from "./harness.ts";

function tryToApply(spec, name = "tried") {
  const path = `${pathOf(kinds.environments, { namespace: "default" })}?dryRun=All&fieldValidation=Strict`;
  const body = { apiVersion: "envop.dev/v1alpha1", kind: "Environment", metadata: { name }, spec };
  return api.connection.request({ method: "POST", path, body });
}

const git = (url, more) => ({ source: { git: { url, ...more } } });
const image = (name, more) => ({ provider: { repoCopy: { image: name, ...more } } });

describe.concurrent("at apply", () => {
  test.for([
    ...[
      "/srv/git/app",
      "../app",
      "file:///srv/app",
      "ext::sh -c id",
      "ftp://host/app",
      "-oProxyCommand=x:y",
      "ssh://-o/x",
      "https://host/app\n",
      "example.com/app",
    ].map((url) => [git(url), "must be an https, http, ssh or git URL"]),
    ...["https://me:secret@host/app", "https://ghp_abc@host/app"].map((url) => [git(url), "must not hold a password"]),
    ...["-x", "a..b", "a b", "a.lock", "a/", "a@{1}", "a~1", "a\\b", ".a"].map((branch) => [
      { branch },
      "must be a valid git ref name",
    ]),
    [{ branch: "HEAD" }, "not a branch name"],
    [git("https://host/app", { ref: "--upload-pack=x" }), "must be a valid git ref name"],
    [git("https://host/app", { depth: 0 }), "greater than or equal to 1"],
    [git("https://host/app", { exposeCredentials: true }), "needs secretName"],
    [{ source: { environment: "other", volume: { claimName: "c" } } }, "at most one of"],
    [{ source: { environment: "tried" } }, "fork of itself"],
    [{ source: { volume: { claimName: "c", path: "a/../.." } } }, "inside the volume"],
    [{ source: { exclude: ["node_modules"] } }, "applies only to a copy"],
    [image("two words"), "must be an image reference"],
    [image("node", { storage: { size: "10 GB" } }), "storage.size"],
    [{ source: { path: "/home/dev/app" } }, "needs provider.sshHost"],
    [{ provider: { sshHost: {} }, source: { path: "/home/../etc" } }, "no '..'"],
    [{ provider: { sshHost: { mode: "Worktree" } } }, "need source.path"],
    [
      { provider: { sshHost: { mode: "Attach" } }, source: { path: "/app" }, setup: { run: ":" } },
      "takes no branch, setup or start",
    ],
    [{ provider: { sshHost: {} }, authorizedKeys: ['command="x" ssh-ed25519 AAAA'] }, "with no options"],
    [{ provider: { sshHost: {}, repoCopy: {} } }, "at most one of"],
    [{ authorizedKeys: ["ssh-ed25519 AAAA"] }, "needs a provider with SSH"],
    [{ attribution: { "a/b": "c" } }, "label name with no prefix"],
    [{ lifetime: { ttl: "2 hours" } }, "must be a duration"],
    [{ env: [{ name: "A-B" }] }, "spec.env[0].name"],
    [{ env: [{ name: "A" }, { name: "A" }] }, "Duplicate value"],
    [{ env: [{ name: "A", valueFrom: {} }] }, "set one of"],
    [{ setup: { run: "x".repeat(65_537) } }, "Too long"],
    [{ setup: { script: "x" } }, "unknown field"],
  ])("is refused, case %#", async ([spec, cause]) => {
    await expect(tryToApply(spec)).rejects.toThrow(cause);
  });

  test.for([
    ...[
      "git@host:org/app.git",
      "host:/srv/app",
      "ssh://git@host:2222/app",
      "git://host/app",
      "https://org@dev.azure.com/org/My%20App/_git/a@b",
    ].map((url) => git(url)),
    ...["feat/#12-x", "a@b", "größe"].map((branch) => ({ branch })),
    {
      ...image("host:5000/a/b@sha256:00", { resources: { limits: { cpu: 2, memory: "1.5Gi" } } }),
      lifetime: { ttl: "1d12h" },
    },
  ])("is accepted, case %#", async (spec) => {
    expect((await tryToApply(spec)).spec).toEqual(spec);
  });
});

describe.concurrent("later", () => {
  test.for([
    [
      "a host that does not answer",
      git("http://git.envop-demo.svc.cluster.local.invalid/app.git"),
      /^GitUnreachable: .*invalid/,
    ],
    [
      "an image that cannot be pulled",
      image("images.invalid/app:1"),
      /^ImagePullFailed: cannot pull image images.invalid\/app:1/,
    ],
    ["a repository that is not there", git(`${gitServer}/nothing.git`), /^RepositoryNotFound: .*nothing.git/],
    [
      "a ref that is not there",
      git(example.source.git.url, { ref: "relase-2" }),
      /^RefNotFound: "relase-2" is not .*spec.source.git.ref/,
    ],
    ["an image name that is not one", image("UPPER/Case"), /^ImagePullFailed: .*UPPER/],
    ["an image with no git", { ...example, ...image(process.env.BUSYBOX_IMAGE) }, /^MissingTool: .*no git/],
    ["an image with no shell", image(process.env.NO_SHELL_IMAGE), /^MissingTool: .*no sh/],
    [
      "a setup that fails",
      { setup: { run: "echo 'no such package' >&2; exit 4" } },
      /^SetupFailed: setup exited with code 4: no such package$/,
    ],
    ["a setup that hangs", { setup: { run: "sleep 600", timeout: "1s" } }, /^SetupTimedOut: .*in 1s/],
    [
      "a setup that ends the machine",
      { setup: { run: "kill 1; sleep 600" } },
      /^MachineDied: pod .* ended: Completed, exit code 0/,
    ],
    ["a start that fails", { start: { run: "exit 9" } }, /^StartFailed: .*code 9/],
    [
      "a pod that the cluster refuses",
      image(undefined, { resources: { requests: { cpu: 2 }, limits: { cpu: 1 } } }),
      /^Rejected: .*less than or equal to cpu limit/,
    ],
    [
      "a disk that is too small",
      {
        ...image(undefined, { storage: { className: "small", size: "1Mi" } }),
        setup: { run: "head -c 5000000 /dev/zero >big" },
      },
      /^DiskFull: /,
    ],
  ])("%s ends in Failed with the cause, and nothing is left", async ([, spec, cause], context) => {
    const space = await newNamespace(context);
    const environment = await space.create("bad", spec);
    const { reason, message } = await environment.failure();
    expect(`${reason}: ${message}`).toMatch(cause);
    await space.comesTo({ ...nothing, instances: 1 });
    expect(await environment.client.transcript()).toContain(`${reason}: `);
  });

  test("the plugin's wait and logs give the cause too", async (context) => {
    const spec = git(example.source.git.url, { ref: "relase-2" });
    const environment = await (await newNamespace(context)).create("bad", spec);
    expect(await environment.plugin("wait")).toMatchObject({ code: 1, stderr: expect.stringContaining("RefNotFound") });
    expect((await environment.plugin("logs")).stdout).toContain("RefNotFound: ");
  });

  test.for([
    ["no room on any node", { resources: { requests: { cpu: 1000 } } }, "Unschedulable", "Insufficient cpu"],
    ["a StorageClass that is not there", { storage: { className: "gold" } }, "NoStorageClass", '"gold"'],
  ])("with %s, status says so, and still does at the deadline", async ([, repoCopy, reason, detail], context) => {
    const space = await newNamespace(context);
    const environment = await space.create("stuck", { provider: { repoCopy } });
    expect(await environment.reason(reason)).toMatchObject({
      phase: "Provisioning",
      message: expect.stringContaining(detail),
    });
    await environment.patch({ lifetime: { provisionTimeout: "2s" } });
    expect(await environment.failure()).toMatchObject({
      reason,
      message: expect.stringMatching(`not Ready within 2s.*${detail}`),
    });
    await space.comesTo({ ...nothing, instances: 1 });
  });
});
