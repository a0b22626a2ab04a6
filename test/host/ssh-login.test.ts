import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { describe, expect, test } from "vitest";
import { createWebSocketStream, WebSocketServer } from "ws";
import { PermanentError, TransientError } from "../../base/errors.ts";
import { localHost } from "../../providers/host/local.ts";
import { hostKeysFor } from "../../providers/host/ssh/known-hosts.ts";
import { sshHost, viaJumpHost, viaWebSocket } from "../../providers/host/ssh/ssh-host.ts";
import { run } from "../cluster/run.ts";
import { closing, eventually, scratch, sh } from "./rig.ts";
import { freePort } from "./sshd/sshd.ts";
import { useSshd } from "./sshd/use-sshd.ts";
import { watchedDial } from "./watched-dial.ts";

const sshd = useSshd({ config: ["LogLevel VERBOSE"] }, "usermod --shell /usr/sbin/nologin other");
const local = localHost();

const hostWith = (context, changes, user = "dev") => closing(context, sshHost(sshd().target(user, changes)));
const whoIs = (context, changes, user) => sh(hostWith(context, changes, user), "id -un");
const fingerprintOf = async (key) => (await run(["ssh-keygen", "-lf", "-"], { input: key })).split(" ")[1];

async function newKey(context, flags = []) {
  const file = `${await scratch(context, local)}/key`;
  await run(["ssh-keygen", "-q", "-N", "", "-t", "ed25519", "-f", file, ...flags]);
  return { file, privateKey: await readFile(file, "utf8"), publicKey: await readFile(`${file}.pub`, "utf8") };
}

async function newAuthorizedKey(context, flags = []) {
  const key = await newKey(context, flags);
  await sshd().asRoot('printf %s "$1" >>/home/dev/.ssh/authorized_keys', key.publicKey);
  return key;
}

async function refusal(attempt, kind, reason) {
  const error = await attempt.catch((error) => error);
  expect(error).toBeInstanceOf(kind);
  expect(error.reason).toBe(reason);
  return error.message;
}

describe("host keys", () => {
  test.for(["ed25519", "ecdsa", "rsa"])("of three, only the %s one need be pinned", async (type, context) => {
    expect(await whoIs(context, { hostKeys: [sshd().hostKeys[type]] })).toBe("dev");
  });

  test("any one of several pins suffices, whatever the types of the others", async (context) => {
    const { publicKey: other } = await newKey(context);
    const { ed25519, rsa } = sshd().hostKeys;
    for (const hostKeys of [
      [other, ed25519],
      [ed25519, other],
      [other, rsa],
    ]) {
      expect(await whoIs(context, { hostKeys })).toBe("dev");
    }
  });

  test.for([
    ["of the same type", []],
    ["of a type that the host no longer has", ["-t", "ecdsa", "-b", "384"]],
  ])("a changed key %s stops before login and shows both fingerprints", async ([, flags], context) => {
    const { publicKey } = await newKey(context, flags);
    const message = await refusal(
      whoIs(context, { hostKeys: [publicKey] }, "stranger"),
      PermanentError,
      "HostKeyChanged",
    );
    expect(message).toContain(await fingerprintOf(publicKey));
    expect(message).toContain(await fingerprintOf(sshd().hostKeys.ed25519));
    expect(await sshd().log()).not.toContain("stranger");
  });

  test.for([[[]], [["ssh-ed25519 AAAA"]]])(
    "the pins %j are refused before anything is dialled",
    async ([hostKeys], context) => {
      const { dial, sockets } = watchedDial(sshd());
      await refusal(whoIs(context, { hostKeys, dial }), PermanentError, "InvalidBackend");
      expect(sockets).toEqual([]);
    },
  );

  test("what ssh-keyscan hashes is found", async () => {
    const { address, port, hostKeys } = sshd();
    const knownHosts = await run(["ssh-keyscan", "-H", "-p", String(port), address]);
    expect(hostKeysFor(knownHosts, address, port).sort()).toEqual(Object.values(hostKeys).sort());
    expect(hostKeysFor(knownHosts, address, 22)).toEqual([]);
  });
});

describe("logging in", () => {
  test.for([
    ["ed25519", []],
    ["ECDSA", ["-t", "ecdsa"]],
    ["RSA in PEM", ["-t", "rsa", "-b", "2048", "-m", "PEM"]],
  ])("a key of type %s works with CRLF and no final newline", async ([, flags], context) => {
    const { privateKey } = await newAuthorizedKey(context, flags);
    expect(await whoIs(context, { auth: { privateKey: privateKey.trim().replaceAll("\n", "\r\n") } })).toBe("dev");
  });

  test("a key that the account does not know is refused for good, however many are tried", async (context) => {
    const { privateKey } = await newKey(context);
    for (const auth of [{ privateKey }, { privateKeys: Array(10).fill(privateKey) }]) {
      expect(await refusal(whoIs(context, { auth }), PermanentError, "SshLoginRefused")).toContain("login of dev");
    }
  });

  test("an unusable private key is explained, and not quoted", async (context) => {
    const { privateKey: locked, publicKey } = await newKey(context, ["-N", "passphrase"]);
    for (const privateKey of [locked, publicKey, "", sshd().privateKey.slice(0, 200)]) {
      const message = await refusal(whoIs(context, { auth: { privateKey } }), PermanentError, "InvalidBackend");
      expect(message).not.toMatch(/[\w+/]{30}/);
    }
  });

  test("an agent is tried, and then each key in turn", async (context) => {
    const [known, unknown] = [await newAuthorizedKey(context), await newKey(context)];
    const agent = `${known.file}.agent`;
    const privateKeys = ["not a key", unknown.privateKey, known.privateKey];
    expect(await whoIs(context, { auth: { agent, privateKeys } })).toBe("dev");

    const process = spawn("ssh-agent", ["-D", "-a", agent], { stdio: "ignore" });
    context.onTestFinished(() => process.kill());
    await eventually(() => run(["ssh-add", unknown.file], { env: { SSH_AUTH_SOCK: agent } }));
    expect(await whoIs(context, { auth: { agent, privateKeys } })).toBe("dev");
    await run(["ssh-add", known.file], { env: { SSH_AUTH_SOCK: agent } });
    expect(await whoIs(context, { auth: { agent } })).toBe("dev");
  });

  test("an account that may run no command says so", async (context) => {
    expect(await refusal(whoIs(context, {}, "other"), TransientError, "Unreachable")).toContain("not available");
  });

  test("a port where nothing listens is unreachable, with the host and the cause", async (context) => {
    const port = await freePort();
    const message = await refusal(whoIs(context, { port }), TransientError, "Unreachable");
    expect(message).toMatch(new RegExp(`127.0.0.1:${port}.*ECONNREFUSED`));
  });
});

describe("other routes", () => {
  test("a jump host carries the connection, and again after it has dropped", async (context) => {
    const { dial, sockets } = watchedDial(sshd());
    const jump = hostWith(context, { dial }, "fish");
    const host = hostWith(context, { address: "inner", port: 22, dial: viaJumpHost(jump, "127.0.0.1", 22) });
    expect(await sh(host, "echo $SSH_CONNECTION")).toMatch(/^127.0.0.1 \d+ 127.0.0.1 22$/);
    expect(await host.fs.readFile("/bin/bash")).toHaveLength((await host.fs.stat("/bin/bash")).size);
    sockets[0].destroy();
    expect(await sh(host, "id -un")).toBe("dev");
  });

  test("a jump host's own failure keeps its reason", async (context) => {
    const jump = hostWith(context, { hostKeys: [(await newKey(context)).publicKey] });
    await refusal(whoIs(context, { dial: viaJumpHost(jump, "127.0.0.1", 22) }), PermanentError, "HostKeyChanged");
    const dial = viaJumpHost(hostWith(context), "127.0.0.1", 23);
    expect(await refusal(whoIs(context, { dial }), TransientError, "Unreachable")).toContain("refused");
  });

  test("a WebSocket carries the connection, with its headers", async (context) => {
    const verifyClient = ({ req }) => req.headers.authorization === "Bearer right";
    const server = new WebSocketServer({ host: "127.0.0.1", port: 0, verifyClient });
    context.onTestFinished(() => server.close());
    server.on("connection", (socket) => {
      const stream = createWebSocketStream(socket);
      pipeline(stream, connect(sshd().port, sshd().address), stream, () => {});
    });
    await once(server, "listening");
    const via = (token) => ({
      dial: viaWebSocket(`ws://127.0.0.1:${server.address().port}`, { headers: { authorization: `Bearer ${token}` } }),
    });
    const host = hostWith(context, via("right"));
    expect(await host.fs.readFile("/bin/bash")).toHaveLength((await host.fs.stat("/bin/bash")).size);
    host.close();
    await eventually(() => expect(server.clients.size).toBe(0));
    expect(await refusal(whoIs(context, via("wrong")), TransientError, "Unreachable")).toContain("401");
  });
});
