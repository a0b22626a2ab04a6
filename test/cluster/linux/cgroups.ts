import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { waitUntil } from "../run.ts";

const mountPoint = "/sys/fs/cgroup";
const neededControllers = ["cpu", "cpuset", "memory", "pids"];
/** That of one process, in v1's and v2's units. By default a whole cluster would get no more. */
const cpuWeights = { "cpu.shares": 1024, "cpu.weight": 100 };

/**
 * Where a cluster's cgroups go, one in each hierarchy. A kubelet kills the pods that it does not know, so clusters
 * cannot share them. They lie as close below this process's own as the kernel allows, to stay within its limits.
 */
export async function placeCgroups(name: string): Promise<string[]> {
  const memberships = (await readFile("/proc/self/cgroup", "utf8"))
    .trim()
    .split("\n")
    .map((line) => {
      const [, hierarchy = "", ...path] = line.split(":");
      return { hierarchy: hierarchy.replace("name=", ""), path: path.join(":") };
    });
  if (existsSync(join(mountPoint, "cgroup.controllers"))) {
    const own = memberships.find(({ hierarchy }) => hierarchy === "")?.path ?? "/";
    return [join(await nearestDelegatingCgroup(join(mountPoint, own, ".")), name)];
  }
  return memberships
    .filter(({ hierarchy }) => hierarchy !== "" && existsSync(join(mountPoint, hierarchy)))
    .map(({ hierarchy, path }) => {
      // In a container, only its own part of each hierarchy is mounted.
      const own = join(mountPoint, hierarchy, path);
      return join(existsSync(own) ? own : join(mountPoint, hierarchy), name);
    });
}

/** In cgroup v2, a group that holds processes cannot hand controllers to its children, so look upwards. */
async function nearestDelegatingCgroup(cgroup: string): Promise<string> {
  const control = join(cgroup, "cgroup.subtree_control");
  const delegated = (await readFile(control, "utf8").catch(() => "")).split(/\s/);
  if (neededControllers.every((controller) => delegated.includes(controller))) return cgroup;
  if (cgroup !== mountPoint) return nearestDelegatingCgroup(dirname(cgroup));
  // systemd enables a controller only once something asks for it. Container engines ask in this way too.
  await writeFile(control, neededControllers.map((controller) => `+${controller}`).join(" ")).catch((cause) => {
    throw new Error(`Pods need the cgroup controllers ${neededControllers.join(", ")}; enable them in ${control}`, {
      cause,
    });
  });
  return cgroup;
}

/** On a busy machine, they get the processor time of so many `processes`. */
export async function createCgroups(cgroups: readonly string[], processes: number): Promise<void> {
  for (const cgroup of cgroups) {
    await mkdir(cgroup);
    for (const [file, weight] of Object.entries(cpuWeights)) {
      if (existsSync(join(cgroup, file))) await writeFile(join(cgroup, file), String(weight * processes));
    }
    // A v1 cpuset starts out with no CPU and no memory, and so admits no process.
    if (!existsSync(join(cgroup, "cpuset.effective_cpus"))) continue;
    for (const file of ["cpuset.cpus", "cpuset.mems"]) {
      await writeFile(join(cgroup, file), await readFile(join(dirname(cgroup), file)));
    }
  }
}

/** Waits for the processes in them to end. */
export async function removeCgroups(cgroups: readonly string[]): Promise<void> {
  for (const cgroup of cgroups) {
    await waitUntil(`${cgroup} is empty`, async () => {
      await removeTree(cgroup).catch(() => {});
      return !existsSync(cgroup);
    });
  }
}

async function removeTree(cgroup: string): Promise<void> {
  for (const entry of await readdir(cgroup, { withFileTypes: true })) {
    if (entry.isDirectory()) await removeTree(join(cgroup, entry.name));
  }
  await rmdir(cgroup);
}
