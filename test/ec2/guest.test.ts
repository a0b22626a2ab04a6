import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { noProgress } from "../../providers/progress.ts";
import { keyPairOf, newKeyPair } from "../../providers/ssh-access/key-pair.ts";
import { openRoute } from "../../providers/ssh-access/route.ts";
import { providerContract } from "../provider-contract.ts";
import { seedIn } from "./guest.ts";
import { call, useMoto } from "./rig.ts";
import { installSshdGuest, SshdGuest } from "./sshd-guest.ts";

const moto = useMoto();
beforeAll(installSshdGuest, 600_000);

function newRig(context, customize = () => {}) {
  return moto.newRig(context, (seed) => {
    const guest = new SshdGuest(seed);
    customize(guest);
    return guest;
  });
}

async function shell(rig, subject, script) {
  const host = rig.newProvider().connect(subject, subject.handle);
  return (await host.exec(["sh", "-ec", script], call)).stdout.trim();
}

providerContract("gpuVm on ec2", async (context) => {
  const rig = await newRig(context);
  rig.cloud.lagMs = 2000;
  return {
    namespace: "team",
    options: {},
    newProvider: () => rig.newProvider(),
    removeStorage: ({ handle }) =>
      rig.cloud.asAdmin("TerminateInstances", { "InstanceId.1": handle.persisted.instanceId }),
    async whileUnreachable(_, check) {
      const { interfere } = rig.cloud;
      rig.cloud.interfere = async () => undefined;
      await check();
      rig.cloud.interfere = interfere;
    },
  };
});

describe.concurrent("a guest", () => {
  test("gives up the host key that was in its user-data", async (context) => {
    const rig = await newRig(context);
    const { handle } = await rig.ready();
    const [{ params }] = rig.cloud.fleet.machines;
    const exposed = keyPairOf(seedIn(atob(params.get("UserData"))).hostKey).publicKey;
    expect(handle.persisted.ssh.hostKeys).toEqual([expect.not.stringContaining(exposed)]);
    expect(JSON.stringify(handle)).not.toContain("PRIVATE");

    const { host } = openRoute({ ...handle.persisted.ssh, hostKeys: [exposed] }, newKeyPair());
    await expect(host.exec(["true"], call)).rejects.toMatchObject({ reason: "HostKeyChanged" });
  });

  test("has its sshd restarted once, though the next step fails", async (context) => {
    const sudo = `#!/bin/sh
      case $* in *HUP*) echo HUP >>/account/signals ;; *mkdir*) ! mkdir /account/failed 2>/dev/null || exit 75 ;; esac
      exec /usr/bin/sudo "$@"`;
    const rig = await newRig(context, (guest) => guest.write("/opt/bin/sudo", sudo, 0o755));
    expect(await shell(rig, await rig.ready(), "rmdir /account/failed; cat /account/signals")).toBe("HUP");
  });

  test("lets in a user's key by the route in the handle, until that is withdrawn or the VM stops", async (context) => {
    const rig = await newRig(context);
    const subject = await rig.ready();
    const user = newKeyPair();
    const whoAmI = async () => {
      const { host, close } = openRoute(subject.handle.persisted.ssh, user);
      return (await host.exec(["id", "-un"], call).finally(close)).stdout;
    };
    await rig.newProvider().authorize(subject, [user.publicKey], call);
    expect(await whoAmI()).toBe("envop\n");
    await rig.newProvider().authorize(subject, [], call);
    await expect(whoAmI()).rejects.toMatchObject({ reason: "SshLoginRefused" });
    expect(await shell(rig, subject, "echo operator")).toBe("operator");

    await rig.newProvider().authorize(subject, [user.publicKey], call);
    await rig.newProvider().suspend(subject, call);
    await rig.newProvider().provision(subject, call);
    await expect(whoAmI()).rejects.toMatchObject({ reason: "SshLoginRefused" });
  });

  test("has a private run directory in memory, from which programs can run", async (context) => {
    const rig = await newRig(context);
    const script = "cd /run/envop; printf '#!/bin/sh\\nstat -c %%a .; stat -fc %%T .' >x; chmod +x x; ./x";
    expect(await shell(rig, await rig.ready(), script)).toBe("700\ntmpfs");
  });

  test("gets its files byte for byte, and no Secret goes into the user-data or the progress", async (context) => {
    const rig = await newRig(context);
    const bytes = Buffer.from([0, 255, 10, 39, 0x74, 0x6f, 0x6b]);
    const text = "'; $(echo marker)\n#cloud-config\n{{ x }}";
    const files = [
      { path: "/etc/new dir/it's.conf", content: text },
      { path: "/workspace/home/.config/token", secretKeyRef: { name: "api", key: "token" } },
    ];
    const subject = await rig.placed({ files });
    await expect(rig.newProvider().provision(subject, call)).rejects.toMatchObject({ reason: "ValueNotFound" });
    expect(await rig.leftovers()).toEqual([]);

    rig.store.put({ metadata: { namespace: "team", name: "api" }, data: { token: bytes.toString("base64") } });
    const concealed = [];
    const progress = { ...noProgress, conceal: (values) => concealed.push(...values) };
    const ready = {
      ...subject,
      hasFiles: true,
      handle: await rig.newProvider().provision(subject, { ...call, progress }),
    };
    const [{ guest, params }] = rig.cloud.fleet.machines;
    expect(files.map(({ path }) => readFileSync(join(guest.disk, path)))).toEqual([Buffer.from(text), bytes]);
    expect(
      await shell(rig, ready, "cd /workspace/home; stat -c '%a %U' /etc/new*/* .config/token; touch .config/x"),
    ).toBe("644 envop\n600 envop");
    expect([concealed, atob(params.get("UserData"))]).toEqual([
      [bytes.toString()],
      expect.not.stringContaining("marker"),
    ]);

    rig.store.secrets.delete("team/api");
    await rig.newProvider().provision(ready, call);
    expect(readFileSync(join(guest.disk, files[1].path))).toEqual(bytes);
  });

  test.for([
    ["echo 'GPU 0: NVIDIA A10G (UUID: GPU-1)'", undefined],
    ["echo 'NVIDIA-SMI has failed'; exit 9", /sees 0 of 1 GPUs \(nvidia-smi says: NVIDIA-SMI has failed\)/],
    [undefined, /sees 0 of 1 GPUs \(it has no nvidia-smi/],
  ])("must see the GPUs that were asked for, when nvidia-smi is %s", async ([script, failure], context) => {
    const rig = await newRig(
      context,
      (guest) => script && guest.write("/opt/bin/nvidia-smi", `#!/bin/sh\n${script}`, 0o755),
    );
    const outcome = await rig.ready({ gpus: 1 }).then(
      ({ handle }) => handle.persisted.instanceType,
      (error) => error,
    );
    expect(outcome).toEqual(
      failure
        ? expect.objectContaining({ reason: "GpusMissing", message: expect.stringMatching(failure) })
        : "g5.xlarge",
    );
  });

  test("that reboots is no longer the handle's machine, and comes back with its files", async (context) => {
    const rig = await newRig(context);
    const subject = await rig.ready();
    await shell(rig, subject, "echo kept >/workspace/home/file");
    await rig.cloud.fleet.reboot(rig.cloud.fleet.machines[0]);
    const provider = rig.newProvider();
    expect(await provider.reconnect(subject, call)).toEqual({
      state: "present",
      running: false,
      cause: "the VM has restarted",
    });
    const restarted = { ...subject, handle: await provider.provision(subject, call) };
    expect(await provider.reconnect(restarted, call)).toEqual({ state: "present", running: true });
    expect(await shell(rig, restarted, "cat /workspace/home/file")).toBe("kept");
  });

  test("is not used until cloud-init has finished", async (context) => {
    const rig = await newRig(context);
    const subject = await rig.ready();
    await shell(rig, subject, "sudo mkdir /run/cloud-init");
    const waited = Promise.withResolvers();
    const progress = { ...noProgress, waiting: waited.resolve };
    const provisioning = rig.newProvider().provision(subject, { ...call, progress });
    expect(await Promise.race([waited.promise, provisioning])).toBe("MachineStarting");
    await shell(rig, subject, "sudo touch /run/cloud-init/result.json");
    expect(await provisioning).toEqual(subject.handle);
  });

  test("that never lets the operator in fails at the image's boot timeout", async (context) => {
    const rig = await newRig(context, ({ disk }) => rmSync(join(disk, "account/.ssh/authorized_keys")));
    rig.ec2.images[0].bootTimeout = "1s";
    await expect(rig.ready()).rejects.toMatchObject({
      reason: "BootTimedOut",
      message: expect.stringContaining("within 1s"),
    });
  });
});
