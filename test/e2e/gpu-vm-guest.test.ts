import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, test } from "vitest";
import { canHaveVms } from "../vm/demo-vm.ts";
import { eventually, newNamespace } from "./harness.ts";
import { partsOf, virtualMachineInstances } from "./vms.ts";

/** The first run on a machine builds the guest. */
const timeout = 1_200_000;

/** Resolves to the same URL by way of `kubectl port-forward` to the Service that it names. */
async function throughTunnel(url, { onTestFinished }) {
  const { hostname, port, pathname } = new URL(url);
  const [service, namespace] = hostname.split(".");
  const tunnel = spawn("kubectl", ["-n", namespace, "port-forward", `service/${service}`, `:${port}`]);
  onTestFinished(() => void tunnel.kill());
  const [line] = await once(createInterface(tunnel.stdout), "line");
  return new URL(pathname, `http://${/127\.0\.0\.1:\d+/.exec(line)[0]}`);
}

test.runIf(canHaveVms)(
  "the example boots a real guest that serves MCP, and keeps its disk through a suspend",
  { timeout },
  async (context) => {
    const space = await newNamespace(context);
    await space.kubectl("apply", "-f", "examples/gpu-vm.yaml");
    const environment = space.environment("gpu-vm");
    const [{ endpoint }, agent] = await Promise.all([environment.ready(timeout), space.ready("agent")]);
    const instance = await environment.instanceName();
    expect(JSON.parse(await eventually(() => agent.sh(`curl -sSf -m 10 ${endpoint.cardUrl}`)))).toEqual(endpoint.card);

    const client = new Client({ name: "test", version: "1" });
    await client.connect(new StreamableHTTPClientTransport(await throughTunnel(endpoint.mcpUrl, context)));
    expect(client.getServerVersion().name).toBe(endpoint.mcpServerName);
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["add", "uname"]);
    expect((await client.callTool({ name: "add", arguments: { a: 2, b: 3 } })).content).toMatchObject([{ text: "5" }]);
    const { content } = await client.callTool({ name: "uname" });
    expect(content[0].text).toMatch(new RegExp(`^Linux ${instance} \\S+-cloud-amd64 `));
    await client.close();

    const script = "echo kept >note; cat /etc/demo/greeting; echo; sudo systemctl is-active demo-server";
    expect(await environment.plugin("exec", "--", "sh", "-c", script)).toMatchObject({
      code: 0,
      stdout: "Hello from the VM\nactive\n",
    });

    await environment.patch({ state: "Suspended" });
    // A guest that is slow to shut down has the phase before it has this reason.
    await environment.reason("Suspended", timeout);
    expect(await space.list(virtualMachineInstances)).toEqual([]);
    await environment.patch({ state: "Running", unsavedWork: "Discard" });
    await environment.ready(timeout);
    expect(await environment.sh("cat note")).toBe("kept");

    await environment.startDelete();
    await environment.gone(timeout);
    expect(await partsOf(instance)).toEqual([]);
  },
);
