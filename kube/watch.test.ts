import { once } from "node:events";
import { createServer } from "node:http";
import { expect, test, vi } from "vitest";
import { connectionTo } from "../test/connection-to.ts";
import { Api } from "./api.ts";
import { pods } from "./resources.ts";
import { watch } from "./watch.ts";

test("a 410 on a connection that is still open leads to a new listing, and no uncaught error", async (context) => {
  const server = createServer((request, response) => {
    if (request.url.includes("watch=")) response.write(`${JSON.stringify({ type: "ERROR", object: { code: 410 } })}\n`);
    else response.end(JSON.stringify({ items: [], metadata: { resourceVersion: "1" } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const over = new AbortController();
  context.onTestFinished(() => {
    over.abort();
    server.close().closeAllConnections();
  });

  let listings = 0;
  void watch(
    new Api(connectionTo(server.address().port)),
    pods,
    {},
    { listed: () => listings++, failed: console.error },
    over.signal,
  );
  await vi.waitFor(() => expect(listings).toBeGreaterThan(2), 30_000);
});
