import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, test, vi } from "vitest";
import { issueCertificates } from "../test/git-server/certificates.ts";
import { Connection } from "./connection.ts";

test("requests and streams take up a client certificate and a CA that have been replaced", async (context) => {
  const directory = mkdtempSync(join(tmpdir(), "envop-connection-"));
  const server = createServer({ requestCert: true }, ({ socket }, response) =>
    response.setHeader("connection", "close").end(JSON.stringify(socket.getPeerCertificate().subjectaltname)),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  vi.useFakeTimers({ toFake: ["Date"] });
  context.onTestFinished(() => {
    vi.useRealTimers();
    server.close();
    rmSync(directory, { recursive: true });
  });
  const kubeconfig = join(directory, "kubeconfig");
  const cluster = { server: `https://127.0.0.1:${server.address().port}`, "certificate-authority": "ca.crt" };
  const config = {
    clusters: [{ name: "it", cluster }],
    users: [{ name: "it", user: { "client-certificate": "server.crt", "client-key": "server.key" } }],
    contexts: [{ name: "it", context: { cluster: "it", user: "it" } }],
    "current-context": "it",
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  const connection = Connection.load({ kubeconfig });

  for (const name of ["first", "renewed"]) {
    server.setSecureContext(issueCertificates(directory, ["127.0.0.1", name]));
    vi.setSystemTime(Date.now() + 60_000);
    expect(await connection.request({ method: "GET", path: "/" })).toContain(name);
    expect(await json(await connection.stream("/", context.signal))).toContain(name);
  }
});
