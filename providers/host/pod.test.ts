import { once } from "node:events";
import { expect, test } from "vitest";
import { WebSocketServer } from "ws";
import { connectionTo } from "../../test/connection-to.ts";
import { podHost } from "./pod.ts";

test("a refused port forward that comes in one read with its opening rejects, and is no uncaught error", async (context) => {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  context.onTestFinished(() => server.close());
  server.on("headers", (_, { socket }) => socket.cork());
  server.on("connection", (client, { socket }) => {
    const errorChannel = Buffer.of(1, 80, 0);
    client.send(Buffer.concat([errorChannel, Buffer.from("connection refused")]));
    socket.uncork();
  });
  await once(server, "listening");

  const host = podHost(connectionTo(server.address().port), { namespace: "default", name: "box", container: "main" });
  await expect(host.forward(80)).rejects.toThrow("cannot connect to port 80 of pod box: connection refused");
});
