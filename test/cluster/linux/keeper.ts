// The one process of a cluster that lives outside its namespaces. It starts the node and cleans up after it.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { rm } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { projectDir } from "../paths.ts";
import { createCgroups, placeCgroups, removeCgroups } from "./cgroups.ts";
import { network } from "./layout.ts";
import type { NodeOptions } from "./node.ts";
import { identify, type KeeperOptions, writeRecord } from "./record.ts";

const {
  dir,
  tools,
  routeOut,
  pauseImage,
  diesWithCaller,
  frugal = false,
  urgent = false,
}: KeeperOptions = JSON.parse(process.argv[2] ?? "");
const stopping = new AbortController();
const stop = (): void => stopping.abort();
const untilStopped = { signal: stopping.signal, killSignal: "SIGKILL" } as const;
const isOrphaned = (): boolean => !process.connected && (diesWithCaller || !isReady);
let isReady = false;
process.on("SIGTERM", stop).on("disconnect", () => isOrphaned() && stop());

const cgroups = await placeCgroups(`envop-${randomBytes(4).toString("hex")}`);
const record = { keeper: await identify(process.pid), cgroups, ready: false };

async function runNode(): Promise<void> {
  // `unshare` stays outside the cgroups, and takes every process of the node with it when it dies.
  const namespaces = ["--fork", "--kill-child", "--pid", "--mount-proc", "--net", "--uts", "--ipc"];
  const enterCgroups = 'for cgroup; do echo $$ >"$cgroup/cgroup.procs"; done; exec unshare --cgroup bash "$0"';
  const init = join(import.meta.dirname, "init.sh");
  const node = spawn("unshare", [...namespaces, "sh", "-ec", enterCgroups, init, ...cgroups], {
    ...untilStopped,
    stdio: ["ignore", "inherit", "inherit", "ipc"],
    env: {
      PATH: "/usr/sbin:/usr/bin:/sbin:/bin",
      STATE: dir,
      PROJECT: projectDir,
      NODE: process.execPath,
      TOOLS: tools.conda,
      UNPACKED: tools.unpacked,
    },
  });
  node.on("error", stop).on("exit", stop);
  const nextMessage = (): Promise<unknown> => once(node, "message", { signal: stopping.signal });
  await nextMessage();
  if (routeOut) connectToHostNetwork(String(node.pid));

  // A socket stays in the network namespace that made it, so the node can accept on this machine's loopback.
  const apiListener = createServer().listen(0, "127.0.0.1");
  await once(apiListener, "listening");
  const options: NodeOptions = { apiPort: (apiListener.address() as AddressInfo).port, routeOut, pauseImage, frugal };
  node.send(options, apiListener, () => apiListener.close());
  await nextMessage();

  await writeRecord(dir, { ...record, nodePid: node.pid, ready: true });
  isReady = true;
  process.send?.("ready");
  if (!stopping.signal.aborted) await once(stopping.signal, "abort");
}

/** slirp4netns turns the node's packets into ordinary sockets here, so the machine gains no address, route or rule. */
function connectToHostNetwork(nodePid: string): void {
  const flags = ["--configure", "--disable-host-loopback", "--mtu=65520", `--cidr=${network.uplink}`, "--exit-fd=0"];
  spawn("slirp4netns", [...flags, nodePid, "uplink"], { ...untilStopped, stdio: ["pipe", "ignore", "inherit"] })
    .on("error", stop)
    .on("exit", stop);
}

try {
  await writeRecord(dir, record);
  await createCgroups(cgroups, urgent ? 24 : 4);
  if (!isOrphaned()) await runNode();
} catch (error) {
  if (!stopping.signal.aborted) console.error(error);
}
stop();
await removeCgroups(cgroups);
if (isOrphaned()) await rm(dir, { recursive: true, force: true });
process.exit();
