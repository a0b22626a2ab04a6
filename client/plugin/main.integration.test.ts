import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, open, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { Client } from "../client.ts";

/** A stand-in for an API server with one Environment, which no operator looks at. */
async function newServer({ onTestFinished }) {
  const metadata = { name: "slow", namespace: "team", uid: "1", resourceVersion: "1", generation: 1 };
  const object = { metadata, spec: {} };
  const methods = [];
  const watched = Promise.withResolvers();
  const server = createServer(({ method, url }, response) => {
    methods.push(method);
    response.setHeader("content-type", "application/json");
    if (!url.includes("watch=")) return response.end(JSON.stringify(object));
    watched.resolve();
    response.write(methods.includes("DELETE") ? `${JSON.stringify({ type: "DELETED", object })}\n` : "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const directory = await mkdtemp(join(tmpdir(), "envop-plugin-"));
  onTestFinished(() => {
    server.close().closeAllConnections();
    return rm(directory, { recursive: true });
  });
  const kubeconfig = join(directory, "config");
  const cluster = { server: `http://127.0.0.1:${server.address().port}`, "insecure-skip-tls-verify": true };
  const config = {
    clusters: [{ name: "it", cluster }],
    users: [{ name: "it", user: {} }],
    contexts: [{ name: "it", context: { cluster: "it", user: "it", namespace: "team" } }],
    "current-context": "it",
  };
  await writeFile(kubeconfig, JSON.stringify(config));
  function start(words, stdout = "pipe") {
    const all = [join(import.meta.dirname, "main.ts"), "--kubeconfig", kubeconfig, ...words];
    const child = spawn(process.execPath, all, { stdio: ["ignore", stdout, "pipe"] });
    onTestFinished(() => child.kill("SIGKILL"));
    return child;
  }
  return { kubeconfig, methods, watched: watched.promise, start };
}

test("an interrupted create removes what it made, even if the rest of its pipeline has gone", async (context) => {
  const { methods, watched, start } = await newServer(context);
  const child = start(["create", "slow"]);
  await watched;
  await Promise.all([child.stdout, child.stderr].map((stream) => once(stream.destroy(), "close")));
  child.kill("SIGINT");
  const [code] = await once(child, "exit");
  expect([code, methods.includes("DELETE")]).toEqual([130, true]);
});

test.runIf(existsSync("/dev/full"))("output that cannot be written is a failure, with its cause", async (context) => {
  const { start } = await newServer(context);
  await using full = await open("/dev/full", "w");
  const child = start(["list", "slow", "-o", "json"], full.fd);
  const [said, [code]] = await Promise.all([text(child.stderr), once(child, "exit")]);
  expect([code, said]).toEqual([1, expect.stringContaining("ENOSPC")]);
});

test("following a transcript asks nothing once its signal has aborted", async (context) => {
  const { kubeconfig, methods } = await newServer(context);
  const signal = AbortSignal.abort(new Error("enough"));
  await expect(new Client({ kubeconfig }).environment("slow").followTranscript({ signal }).next()).rejects.toThrow(
    "enough",
  );
  expect(methods).toEqual([]);
});

test.for([
  ["exec slow node --version", "put -- before"],
  ["exec -i slow -- git checkout -n -- x", "is not ready"],
  ["shell slow -n team", "not a terminal"],
])("a command is taken whole or refused: %s", async ([line, message], context) => {
  const { start } = await newServer(context);
  expect(await text(start(line.split(" ")).stderr)).toContain(message);
});
