import { once } from "node:events";
import { createServer } from "node:http";
import { expect, test } from "vitest";
import { connectionTo } from "../test/connection-to.ts";
import { EnvironmentTransport } from "./environment-transport.ts";

const environment = {
  metadata: { name: "work", generation: 1 },
  spec: {},
  status: {
    observedGeneration: 1,
    phase: "Ready",
    conditions: [{ type: "Ready", status: "True", reason: "Ready" }],
    handle: { persisted: { podName: "work" } },
  },
};

test("a command that is slow to start already counts as activity", async () => {
  await using server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const api = { connection: connectionTo(server.address().port) };
  const tracked = { api, key: { namespace: "team", name: "work" }, seenWithin: () => environment };
  const activities = [];
  const transport = new EnvironmentTransport(tracked, environment, { during: (work) => activities.push(work) });

  const over = new AbortController();
  const starting = transport.start("true", [], over.signal).catch(() => {});
  const [, socket] = await once(server, "upgrade");
  const count = activities.length;
  over.abort();
  socket.destroy();
  await starting;
  expect(count).toBe(1);
});
