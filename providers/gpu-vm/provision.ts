import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, PermanentError, TransientError } from "../../base/errors.ts";
import { backoff, formatDuration, within } from "../../base/time.ts";
import type { Handle } from "../../crds/environment-status.ts";
import type { GpuVmOptions } from "../../crds/gpu-vm.ts";
import { type Call, inStep } from "../progress.ts";
import type { Subject } from "../provider.ts";
import { setAuthorizedKeys } from "../ssh-access/authorized-keys.ts";
import { keyPairOf } from "../ssh-access/key-pair.ts";
import type { SshRoute } from "../ssh-access/route.ts";
import { cloudConfig } from "./cloud-init.ts";
import type { GuestFile } from "./files.ts";
import type { Machine, VmMachines } from "./machines.ts";
import { guestLayout, guestUser, plan } from "./site.ts";
import type { VmSecret } from "./vm-secrets.ts";

const vmCheckGapMs = 10_000;
/** Until cloud-init has run, sshd may show the image's own host key, and knows no account of ours. */
const passWithBoot = new Set(["HostKeyChanged", "SshLoginRefused"]);

export async function provision(
  machines: VmMachines,
  subject: Subject<GpuVmOptions>,
  files: GuestFile[],
  call: Call,
): Promise<Handle> {
  const { backend, image, size, bootTimeoutMs, details } = plan.parse(subject.placement);
  const secret = await secretFor(machines, subject, backend, call);
  const machine = await machines.with(subject, secret);
  const { kind, vm } = machine;
  const { loginKey, hostKey, firstHostKey, booted, suspended } = secret.contents;
  if (suspended) await secret.update({ suspended: false });

  // Others can read user-data: any process in an EC2 guest, or whoever reads the Secrets of a KubeVirt VM's namespace.
  const userData = cloudConfig(loginKey, firstHostKey);
  const running = await kind.ensureRunning(
    vm,
    { details, size, userData, mayCreate: !booted && !subject.hasFiles },
    call,
  );
  const pinning = (...keys: string[]): SshRoute => ({
    ...running.ssh,
    user: guestUser,
    hostKeys: keys.map((key) => keyPairOf(key).publicKey),
  });

  // Replacing the key restarts sshd, which can fail the next step. Replacing it again on each try might never end.
  let hasOwnKey = booted;
  const boot = await inStep(call, "boot", "Boot the guest", () =>
    onceBooted(machine, bootTimeoutMs, call, async (signal) => {
      // Both keys were stored before the VM was made, so a crash at any point leaves it with one that is pinned.
      if (!hasOwnKey) await machines.guestAt(subject, pinning(firstHostKey, hostKey)).replaceHostKey(hostKey, signal);
      hasOwnKey = true;
      return machines.guestAt(subject, pinning(hostKey)).prepare(signal);
    }),
  );
  if (!booted) await secret.update({ booted: true });

  const ssh = pinning(hostKey);
  const guest = machines.guestAt(subject, ssh);
  // The disk has the keys of its last run, and some may have been withdrawn since.
  if (subject.hasFiles && boot !== subject.handle?.persisted.boot)
    await setAuthorizedKeys(guest.workspace, subject.mark, [], call.signal);
  if (size.gpus > 0) await inStep(call, "gpus", "Check the GPUs", () => guest.checkGpus(size.gpus, call.signal));
  if (files.length > 0) {
    await inStep(call, "files", "Write files", async () => {
      for (const { path, content, mode } of files) await guest.writeFile(path, content, mode, call.signal);
    });
  }
  return {
    provider: "gpuVm",
    ...guestLayout,
    writeRoots: [guestLayout.root, guestLayout.home],
    managed: true,
    persistent: false,
    persisted: { ...running.persisted, instance: subject.mark.instance, backend, image, run: running.run, boot, ssh },
  };
}

async function secretFor(
  machines: VmMachines,
  subject: Subject<GpuVmOptions>,
  backend: string,
  call: Call,
): Promise<VmSecret> {
  call.signal.throwIfAborted();
  if (!subject.hasFiles) return machines.secrets.ensure(subject, backend);
  const { kind, vm, secret } = await machines.find(subject);
  if (secret) return secret;
  const found = await kind.find(vm, call);
  if (found.state === "missing") throw new PermanentError("Missing", found.message);
  throw new PermanentError("SshLoginRefused", machines.keysLost(subject));
}

/** Repeats `work` until the guest lets it succeed, for as long as the VM runs. */
async function onceBooted<T>(
  { kind, vm }: Machine,
  timeoutMs: number,
  call: Call,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const signal = within(timeoutMs, call.signal);
  let checkedAt = Date.now();
  let cause = "it did not answer";
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      return await work(signal);
    } catch (error) {
      if (signal.aborted) break;
      if (error instanceof PermanentError && !passWithBoot.has(error.reason)) throw error;
      cause = messageOf(error);
    }
    call.progress.waiting("MachineStarting", "the VM is running, and its guest is booting");
    if (Date.now() - checkedAt > vmCheckGapMs) {
      // A failed look must not end the wait, since the next one would count its timeout afresh.
      const found = await kind.find(vm, call).catch(() => undefined);
      if (found && found.state !== "running")
        throw new TransientError("MachineStarting", "the VM stopped as it booted");
      checkedAt = Date.now();
    }
    await sleep(backoff(failures, 50, 1000), undefined, { signal: call.signal });
  }
  call.signal.throwIfAborted();
  throw new PermanentError(
    "BootTimedOut",
    `the guest did not boot within ${formatDuration(timeoutMs)} (${cause}); check that the image runs cloud-init and sshd and that the operator can reach it, or raise its bootTimeout`,
  );
}
