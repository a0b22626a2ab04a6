import { statSync } from "node:fs";
import { readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { cacheDir } from "../paths.ts";
import { run, step, succeeds } from "../run.ts";
import { withLock } from "./cache.ts";

const listsLastMs = 600_000;

export async function canInstallPackages(): Promise<boolean> {
  return process.platform === "linux" && process.getuid?.() === 0 && (await succeeds(["apt-get", "--version"]));
}

/** Installs the Debian packages that are missing, and leaves no service running or enabled. */
export function installPackages(packages: readonly string[]): Promise<void> {
  return withLock("apt", async () => {
    const statuses = await run(["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n"]);
    const known = new Set(statuses.split("\n"));
    const missing = packages.filter((name) => !known.has(`${name} installed`));
    if (missing.length === 0) return;

    // These keep a package's scripts from starting its service, with systemd and without.
    const env = { DEBIAN_FRONTEND: "noninteractive", SYSTEMD_OFFLINE: "1", RUNLEVEL: "1" };
    const flags = ["--yes", "--no-install-recommends", "--no-remove", "--option=DPkg::Lock::Timeout=300"];
    await step(`Installed ${missing.join(", ")}`, async () => {
      await updatePackageLists();
      await run(["apt-get", "install", ...flags, ...missing], { env });
      if (missing.includes("openssh-server")) await disableSshService();
    });
  });
}

/** Unpacks Debian packages into `dir`, so that they neither add a service nor conflict with what is installed. */
export function unpackPackages(packages: readonly string[], dir: string): Promise<void> {
  return withLock("apt", async () => {
    await updatePackageLists();
    await run(["apt-get", "download", ...packages], { cwd: dir });
    for (const archive of await readdir(dir)) {
      await run(["dpkg-deb", "--extract", archive, "."], { cwd: dir });
      await rm(join(dir, archive));
    }
  });
}

/** One broken third-party source must not stop us: if a package is really out of reach, fetching it says so. */
async function updatePackageLists(): Promise<void> {
  // A first run installs half a dozen times, from several processes, and each update takes seconds.
  const stamp = join(cacheDir, "package-lists-updated");
  const updatedAt = statSync(stamp, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (Date.now() - updatedAt < listsLastMs) return;
  if (await succeeds(["apt-get", "update"])) await writeFile(stamp, "");
}

async function disableSshService(): Promise<void> {
  await run(["update-rc.d", "ssh", "disable"]);
  await run(["deb-systemd-helper", "disable", "ssh.service", "ssh.socket"], {
    env: { DPKG_MAINTSCRIPT_PACKAGE: "openssh-server" },
  });
}
