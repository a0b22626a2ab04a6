import { once } from "node:events";
import { createServer } from "node:http";
import { expect, test, vi } from "vitest";
import { connectionTo } from "../test/connection-to.ts";
import { Api } from "./api.ts";
import { pods } from "./resources.ts";
import { watch } from "./watch.ts";

/** Watches a server that answers every watch with a 410, on a connection that it leaves open. */
async function watchForgetful({ onTestFinished }, options, onListing = () => {}) {
  const over = new AbortController();
  const [asked, heard] = [[], []];
  const server = createServer(({ url }, response) => {
    const query = new URL(url, "http://api").searchParams;
    if (query.has("watch")) return response.write(`${JSON.stringify({ type: "ERROR", object: { code: 410 } })}\n`);
    asked.push(query.get("resourceVersion"));
    onListing(over);
    return response.end(JSON.stringify({ items: [], metadata: { resourceVersion: "1" } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    over.abort();
    server.close().closeAllConnections();
  });
  const handlers = { listed: (listing) => heard.push(listing), failed: console.error };
  const ended = watch(new Api(connectionTo(server.address().port)), pods, options, handlers, over.signal);
  return { asked, heard, ended };
}

test("a 410 on a connection that is still open leads to a new listing, and no uncaught error", async (context) => {
  const { heard } = await watchForgetful(context, {});
  await vi.waitFor(() => expect(heard.length).toBeGreaterThan(2), 30_000);
});

test("only the first listing may be stale", async (context) => {
  const { asked } = await watchForgetful(context, { mayBeStale: true });
  await vi.waitFor(() => expect(asked.slice(0, 2)).toEqual(["0", null]), 30_000);
});

test("a listing that arrives after the end is not reported", async (context) => {
  const { asked, heard, ended } = await watchForgetful(context, {}, (over) => over.abort());
  await ended;
  expect([asked.length, heard]).toEqual([1, []]);
});
