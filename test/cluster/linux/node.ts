// Runs Kubernetes inside the namespaces that init.sh has prepared. When this process ends, so does all of it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { connect, type Server, type Socket } from "node:net";
import { dirname } from "node:path";
import { frugalGo } from "../frugal.ts";
import { kubeconfigOf } from "../paths.ts";
import { lastLines, run, succeeds, waitUntil } from "../run.ts";
import * as components from "./components.ts";
import { adminKubeconfig, createCredentials } from "./credentials.ts";
import { network, nodeKubeconfig, pidFileOf, stateDir } from "./layout.ts";

export interface NodeOptions {
  /** The API's port on the machine's loopback. */
  readonly apiPort: number;
  readonly routeOut: boolean;
  readonly pauseImage: string;
  readonly frugal: boolean;
}

async function setUpNetwork(): Promise<void> {
  // The bridge has no ports. It holds the node's address and gives Service addresses a route to the firewall.
  const links = `link set lo up
    link add node0 type bridge
    address add ${network.node}/32 dev node0
    link set node0 up
    route add ${network.services} dev node0`;
  const masquerade = `table ip uplink {
    chain postrouting { type nat hook postrouting priority srcnat; oifname "uplink" masquerade; }
  }`;
  await run(["ip", "-batch", "-"], { input: links });
  await run(["nft", masquerade]);
  await writeFile("/proc/sys/net/ipv4/ip_forward", "1");
  await writeFile("resolv.conf", `nameserver ${network.node}\n`);
}

function start(component: components.Component): void {
  const { program, flags, frugalFlags, files = {} } = component;
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
  const logPath = `/var/log/${program}.log`;
  const log = openSync(logPath, "a");
  const args = Object.entries({ ...flags, ...(frugal && frugalFlags) }).map(([name, value]) => `--${name}=${value}`);
  // Trades memory for the processor time that Go's collector would take.
  const env = { ...process.env, GOGC: "300", ...(frugal && frugalGo) };
  const child = spawn(program, args, { stdio: ["ignore", log, log], env });
  writeFileSync(pidFileOf(program), String(child.pid));
  child.on("exit", (code, signal) => {
    // The campaign of faults kills it.
    if (component === components.apiServer && signal === "SIGKILL") return start(component);
    console.error(`${lastLines(readFileSync(logPath, "utf8"))}\n${program} ended with ${code ?? signal}`);
    process.exit(1);
  });
}

function relayToApiServer(client: Socket): void {
  const server = connect({ host: network.node, port: network.apiPort, noDelay: true });
  client.setNoDelay().pipe(server).pipe(client);
  client.on("error", () => server.destroy());
  server.on("error", () => client.destroy());
}

function kubectlSucceeds(...args: string[]): () => Promise<boolean> {
  return () => succeeds(["kubectl", `--kubeconfig=${nodeKubeconfig}`, ...args]);
}

process.on("disconnect", () => process.exit());
process.send?.("entered");
const [{ apiPort, routeOut, pauseImage, frugal }, apiListener] = (await once(process, "message")) as [
  NodeOptions,
  Server,
];
apiListener.on("connection", relayToApiServer);

await Promise.all([setUpNetwork(), createCredentials()]);
await writeFile(nodeKubeconfig, await adminKubeconfig(`https://${network.node}:${network.apiPort}`), { mode: 0o600 });
await writeFile(kubeconfigOf(stateDir), await adminKubeconfig(`https://127.0.0.1:${apiPort}`), { mode: 0o600 });

[components.etcd, components.apiServer, components.containerd(pauseImage, frugal ? "crun" : "runc")].forEach(start);
await waitUntil("the API server is ready", kubectlSucceeds("get", "--raw=/readyz"));
[components.controllerManager, components.scheduler, components.kubelet, components.dns(routeOut)].forEach(start);
await waitUntil("the node is ready", kubectlSucceeds("wait", "--for=condition=Ready", "--timeout=5s", "node/node1"));
// Started before its node exists, kube-proxy backs off for seconds.
start(components.proxy);
await waitUntil("the controllers run", kubectlSucceeds("get", "serviceaccount", "default"));
process.send?.("ready");
