import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { finalizer } from "../../crds/names.ts";
import { eventually } from "../../test/eventually.ts";
import { useSshd } from "../../test/host/sshd/use-sshd.ts";
import { providerContract } from "../../test/provider-contract.ts";
import { noProgress } from "../progress.ts";
import { newKeyPair } from "../ssh-access/key-pair.ts";
import { fillScratch } from "../workspace/fill.ts";
import { runSetup } from "../workspace/hooks.ts";
import { openWorkspace } from "../workspace/open.ts";
import { hasUnsavedWork, recordBaseline } from "../workspace/survey.ts";
import { Workspace } from "../workspace/workspace.ts";
import { Accounts } from "./accounts.ts";
import { sshHostProvider } from "./ssh-host.ts";

const signal = new AbortController().signal;
const call = { signal, progress: noProgress };
const sshd = useSshd();

/** A back end on the test's sshd, whose paths have a space and a quote. */
async function arrange({ onTestFinished }, { user = "dev", hosts = [{}], spec = {} } = {}) {
  const top = `/home/${user}/it's ${randomBytes(4).toString("hex")}`;
  const { address, port, hostKeys, privateKey } = sshd();
  const entry = {
    address,
    port,
    user,
    hostKeys: [hostKeys.rsa],
    baseDirectory: `${top}/base`,
    allowedPaths: [`${top}/src`],
  };
  const ssh = { secretName: "key", hosts: hosts.map((changes, n) => ({ ...entry, name: `host-${n}`, ...changes })) };
  const backend = {
    metadata: { name: "boxes", finalizers: [finalizer] },
    spec: { allowedNamespaces: ["team"], ssh, ...spec },
  };
  const all = [backend];
  const tenants = new Map();
  const backends = {
    all: () => all,
    get: (name) => all.find(({ metadata }) => metadata.name === name),
    secret: () => ({ "ssh-privatekey": privateKey }),
    tenantsOf: () => [...tenants.values()].filter(({ placement }) => placement),
    reserve: ({ mark: { instance }, namespace }, placement) =>
      tenants.set(instance, { instance, namespace, placement }),
  };
  function newProvider() {
    const accounts = new Accounts(backends);
    onTestFinished(() => accounts.close());
    return sshHostProvider(backends, accounts);
  }
  const provider = newProvider();
  const sh = (script) =>
    sshd().asRoot(
      'exec setpriv --reuid "$1" --regid "$1" --init-groups env HOME="/home/$1" sh -ec "$2" sh "$3"',
      user,
      `mkdir -p "$1"; cd "$1"; ${script}`,
      top,
    );

  async function placed(options = {}, more = {}) {
    const subject = {
      mark: { instance: `i-${randomBytes(5).toString("hex")}`, installation: "test" },
      namespace: "team",
      options,
      hasFiles: false,
      ...more,
    };
    return { ...subject, placement: (await provider.place(subject, call)).details };
  }
  async function ready(options, more) {
    const subject = await placed(options, more);
    const handle = await provider.provision(subject, call);
    const workspace = new Workspace(provider.connect(subject, handle), handle);
    if ((await openWorkspace(workspace, { name: "test", tools: [], variables: {}, files: {} }, signal)) === "empty")
      await fillScratch(workspace, undefined, signal);
    await recordBaseline(workspace, signal);
    const inRoot = (script) => sh(`cd '${handle.root.replaceAll("'", `'\\''`)}'; ${script}`);
    return { subject: { ...subject, handle, hasFiles: true }, workspace, inRoot };
  }
  return { top, backend, all, provider, newProvider, sh, placed, ready };
}

const commit = "git -c user.name=t -c user.email=t@t commit -q --allow-empty";
const checkout = `git init -q -b main src/app; cd src/app; echo one >file; git add .; ${commit} -m first`;

providerContract("sshHost", async (context) => {
  const { backend, newProvider, sh } = await arrange(context);
  return {
    namespace: "team",
    options: {},
    newProvider,
    removeStorage: ({ mark }) => sh(`rm -r base/${mark.instance}`),
    // Nothing listens on port 1.
    async whileUnreachable(_, check) {
      const [host] = backend.spec.ssh.hosts;
      backend.spec.ssh.hosts = [{ ...host, port: 1 }];
      await check(newProvider());
      backend.spec.ssh.hosts = [host];
    },
  };
});

describe.concurrent("placing", () => {
  test("spreads racing instances over the hosts that answer, up to their capacity", async (context) => {
    const { placed } = await arrange(context, { hosts: [{ capacity: 3 }, { port: 1 }, { capacity: 1 }] });
    const results = await Promise.allSettled([1, 2, 3, 4, 5].map(() => placed()));
    const outcomes = results.map(({ value, reason }) => value?.placement.host.name ?? reason.constructor.name);
    expect(outcomes.sort((a, b) => a.localeCompare(b))).toEqual([
      "host-0",
      "host-0",
      "host-0",
      "host-2",
      "TransientError",
    ]);
    await expect(placed({ host: "host-2" })).rejects.toMatchObject({ reason: "NoCapacity" });
    await expect(placed({ host: "nowhere" })).rejects.toThrow('no host of "boxes" is named "nowhere"');
  });

  test("gives an account to one namespace only, whichever back ends offer it", async (context) => {
    const { all, backend, placed } = await arrange(context, {
      hosts: [{ namespace: "team" }],
      spec: { allowedNamespaces: ["*"] },
    });
    await placed();
    for (const namespace of ["team", "others"]) {
      backend.spec.ssh.hosts[0].namespace = namespace;
      await expect(placed({}, { namespace: "others" })).rejects.toMatchObject({ reason: "NotAllowed" });
    }
    backend.spec.ssh.hosts[0].namespace = "team";
    const hosts = [{ ...backend.spec.ssh.hosts[0], namespace: undefined }];
    all.push({ metadata: { name: "twin" }, spec: { allowedNamespaces: ["others"], ssh: { hosts } } });
    await expect(placed()).rejects.toMatchObject({ reason: "NotAllowed" });
  });

  test("waits rather than put two servers on one port, even if the other host is misconfigured", async (context) => {
    const { placed } = await arrange(context, { hosts: [{}, { hostKeys: [newKeyPair().publicKey] }] });
    await placed({}, { servedPort: 80 });
    await expect(placed({}, { servedPort: 80 })).rejects.toMatchObject({ reason: "NoCapacity" });
    await placed({}, { servedPort: 81 });
  });

  test("takes a pin from known_hosts, and refuses a host with none or with another key", async (context) => {
    const { backend, placed } = await arrange(context, { hosts: [{ hostKeys: undefined }] });
    await expect(placed()).rejects.toMatchObject({
      reason: "InvalidBackend",
      message: expect.stringContaining("ssh-keyscan"),
    });
    backend.spec.ssh.knownHosts = `[127.0.0.1]:${sshd().port} ${newKeyPair().publicKey}\r\n`;
    await expect(placed()).rejects.toMatchObject({ reason: "HostKeyChanged" });
    backend.spec.ssh.knownHosts += `[127.0.0.1]:${sshd().port} ${sshd().hostKeys.ed25519}`;
    await placed();
  });

  test("refuses a source that is not under an allowed path, however it is spelled", async (context) => {
    const { top, placed, sh } = await arrange(context);
    await sh("mkdir -p src src-too private base; ln -s ../private src/out; ln -s ../base src/base");
    for (const path of ["private", "src-too", "src/out", "src/../private", "src/base"]) {
      await expect(placed({}, { source: { path: `${top}/${path}` } })).rejects.toMatchObject({ reason: "NotAllowed" });
    }
    await expect(placed({}, { source: { path: `${top}/src/nothing` } })).rejects.toThrow("has no directory");
  });
});

describe.concurrent("destroying", () => {
  test.for(["tcsh", "fish"])(
    "works under %s with a banner, with read-only directories and a process that ignores TERM",
    async (user, context) => {
      const { provider, ready, sh } = await arrange(context, { user });
      const { subject, workspace } = await ready();
      await runSetup(
        workspace,
        { run: `mkdir -p a/b; echo >a/b/c; chmod 500 a/b; chmod 0 a; trap '' TERM; sleep 600 & echo $! >../../../pid` },
        call,
      );
      await provider.destroy(subject, call);
      expect(await sh("ls -A base; grep -s '^State:.[^Z]' /proc/$(cat pid)/status || :")).toBe("");
    },
  );

  test.for(["repo", ""])("follows no link that is swapped in for the instance's '%s'", async (part, context) => {
    const { top, provider, ready, sh } = await arrange(context);
    const { subject } = await ready();
    const swapped = `base/${subject.mark.instance}${part && `/${part}`}`;
    await sh(
      `mv ${swapped} precious; ln -s "$1/precious" ${swapped}; mkdir -p precious/repo; cd precious/repo; echo >file; sleep 600 >/dev/null 2>&1 & echo $! >pid`,
    );
    await provider.destroy(subject, call);
    expect(await sh("kill $(cat precious/repo/pid); ls precious/repo")).toBe("file\npid");
    const forged = {
      ...subject,
      handle: { ...subject.handle, root: `${top}/base/${subject.mark.instance}/../../precious` },
    };
    await expect(provider.destroy(forged, call)).rejects.toMatchObject({ reason: "NameConflict" });
  });

  test("stops the processes of a directory that is gone, but takes a missing base for a disk that is not mounted", async (context) => {
    const { provider, ready, sh } = await arrange(context);
    const { subject, workspace } = await ready();
    await runSetup(workspace, { run: "sleep 600 & echo $! >../../../pid" }, call);
    await sh("rm -r base");
    await expect(provider.reconnect(subject, call)).rejects.toMatchObject({ reason: "Unreachable" });
    await sh("mkdir base");
    await provider.destroy(subject, call);
    expect(await sh("grep -s '^State:.[^Z]' /proc/$(cat pid)/status || :")).toBe("");
  });

  test("takes away each instance's keys and no other line, when many race", async (context) => {
    const { provider, ready, sh } = await arrange(context, { user: "other" });
    const before = await sh("printf '# no final newline' >>~/.ssh/authorized_keys; cat ~/.ssh/authorized_keys");
    const all = await Promise.all([...Array(8).keys()].map(() => ready()));
    await Promise.all(all.map(({ subject }) => provider.authorize(subject, [newKeyPair().publicKey], call)));
    expect(await sh("grep -c ' envop:test:' ~/.ssh/authorized_keys")).toBe("8");
    await Promise.all(all.map(({ subject }, n) => provider[n % 2 ? "destroy" : "suspend"](subject, call)));
    expect(await sh("cat ~/.ssh/authorized_keys")).toBe(before);
  });
});

describe.concurrent("modes", () => {
  test("worktrees are made at once, their branches survive them, and only what would be lost is unsaved", async (context) => {
    const { top, provider, ready, sh } = await arrange(context);
    await sh(checkout);
    const source = { path: `${top}/src/app` };
    const all = await Promise.all(
      [...Array(6).keys()].map((n) => ready({ mode: "Worktree" }, { source, branch: `agent/${n}` })),
    );
    const [{ workspace, inRoot }] = all;
    expect(await inRoot(`${commit} -m mine; git status -sb; cat file`)).toBe("## agent/0\none");
    await sh("cd src/app; echo theirs >file");
    expect(await hasUnsavedWork(workspace, signal)).toBe(false);
    await inRoot("git worktree add -qd ../extra; echo edit >../extra/file");
    expect(await hasUnsavedWork(workspace, signal)).toBe(true);
    await inRoot("git -C ../extra checkout -q .");
    expect(await hasUnsavedWork(workspace, signal)).toBe(false);
    await inRoot(`git switch -qd; ${commit} -m adrift`);
    expect(await hasUnsavedWork(workspace, signal)).toBe(true);
    await expect(ready({ mode: "Worktree" }, { source, branch: "main" })).rejects.toThrow(/already (checked out|used)/);

    // One goes as an orphan does, of which only the directory is known.
    Object.assign(all[1].subject.placement, { mode: "Copy", path: undefined });
    await Promise.all(all.map(({ subject }) => provider.destroy(subject, call)));
    expect(
      await sh("cd src/app; git worktree list | wc -l; git branch | wc -l; git log -1 --format=%s agent/0; cat file"),
    ).toBe("1\n7\nmine\ntheirs");
  });

  test("another user's checkout gives a worktree if it can be written, and else a failure that can be cleaned up", async (context) => {
    const { top, provider, placed, ready, sh } = await arrange(context);
    await sh(checkout);
    const source = { path: `${top}/src/app` };
    await sshd().asRoot('chown -R other: "$1"', source.path);
    const subject = await placed({ mode: "Worktree" }, { source });
    await expect(provider.provision(subject, call)).rejects.toThrow("cannot write to");
    await provider.destroy(subject, call);
    await sshd().asRoot('chmod -R a+w "$1"', source.path);
    await provider.destroy((await ready({ mode: "Worktree" }, { source })).subject, call);
    expect(await sh("ls -A base src/app/.git/worktrees | grep -v : | xargs")).toBe("");
  });

  test("an attached directory is not managed, and nothing in it is removed or killed", async (context) => {
    const { top, provider, ready, sh } = await arrange(context);
    await sh(`${checkout}; sleep 600 >/dev/null 2>&1 & echo $! >pid`);
    const { subject } = await ready({ mode: "Attach" }, { source: { path: `${top}/src/app` } });
    expect(subject.handle).toMatchObject({ managed: false, root: `${top}/src/app` });
    await provider.suspend(subject, call);
    await provider.destroy(subject, call);
    expect(await sh("ls -A base; cd src/app; kill $(cat pid); git status --short")).toBe("?? pid");
  });
});

test("a reboot shows as a machine that has stopped, with its files", async (context) => {
  const { provider, ready, backend } = await arrange(context);
  const { subject } = await ready();
  await sshd().reboot();
  await eventually(async () =>
    expect(await provider.reconnect(subject, call)).toEqual({ state: "present", running: false }),
  );
  await provider.provision(subject, call);
  expect(await provider.reconnect(subject, call)).toEqual({ state: "present", running: true });

  await sshd().asRoot(
    `printf '#!/bin/sh\\necho "GPU 0: NVIDIA L4 (UUID: GPU-1)"' >/usr/local/bin/nvidia-smi; chmod +x /usr/local/bin/nvidia-smi`,
  );
  const { hosts } = await provider.backend.inspect(backend, call);
  expect(hosts).toEqual([
    { name: "host-0", reachable: true, os: expect.stringContaining("Debian"), gpus: ["NVIDIA L4"] },
  ]);
});
