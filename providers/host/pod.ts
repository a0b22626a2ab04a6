import { Duplex, Readable, Writable } from "node:stream";
import type { ApiStatus, Connection } from "../../kube/connection.ts";
import { pathOf, pods } from "../../kube/resources.ts";
import { Host } from "./host.ts";
import type { Releasable } from "./keep-alive.ts";
import { openPodSocket, type PodSocket } from "./pod-socket.ts";
import { loopback, type Shell, type TerminalShell, unreachable } from "./transport.ts";
import { asLeader } from "./wrappers.ts";

// Version 5 is the first that can close standard input. Port forwarding stops at version 4.
const exec = { protocol: "v5.channel.k8s.io", stdin: 0, stdout: 1, stderr: 2, status: 3, resize: 4, close: 255 };
const portForward = { protocol: "v4.channel.k8s.io", data: 0, error: 1 };

const batchBytes = 2 ** 19;

export interface PodAddress {
  namespace: string;
  name: string;
  container: string;
}

type Explain = (cause: unknown) => Error;
type Attach<T> = (socket: PodSocket, explain: Explain) => T;

/** A container, through the API server's exec and port forwarding. */
export function podHost(connection: Connection, pod: PodAddress): Host {
  const name = `pod ${pod.name}`;

  /** `what` completes "cannot …", for a failure to open and for any after it. */
  function open<T>(what: string, path: string, protocol: string, attach: Attach<T>, signal: AbortSignal): Promise<T> {
    const explain: Explain = (cause) => unreachable(what, cause);
    const endpoint = { path: `${pathOf(pods, pod)}/${path}`, protocol };
    return openPodSocket(connection, endpoint, signal, (socket) => attach(socket, explain)).catch((cause) => {
      throw signal.aborted ? signal.reason : explain(cause);
    });
  }

  function run<T>(words: string[], mode: "stderr" | "tty", attach: Attach<T>, signal: AbortSignal): Promise<T> {
    const query = new URLSearchParams({ container: pod.container, stdin: "1", stdout: "1", [mode]: "1" });
    for (const word of ["sh", "-c", ...words]) query.append("command", word);
    return open(`run a command in ${name}`, `exec?${query.toString()}`, exec.protocol, attach, signal);
  }

  return new Host({
    kind: "pod",
    name,
    persistent: false,

    start: (script, values, signal) => run([asLeader, "sh", script, ...values], "stderr", shellOn, signal),
    startOnTerminal: (script, values, _, signal) => run([script, "sh", ...values], "tty", terminalOn, signal),

    connect(address, port, signal) {
      if (address !== loopback) throw new TypeError(`${name} forwards only to its own loopback, not to ${address}`);
      const what = `connect to port ${port} of ${name}`;
      return open(what, `portforward?ports=${port}`, portForward.protocol, streamOn, signal);
    },
  });
}

function shellOn({ socket, closed, send, keepProcessAlive }: PodSocket, explain: Explain): Shell {
  // Every hop to the container pays for each message, so what arrives in one turn of the event loop goes as one.
  const stdin = new Writable({
    highWaterMark: batchBytes,
    writev(chunks: { chunk: Buffer }[], done) {
      const data = chunks.map(({ chunk }) => chunk);
      send(exec.stdin, data, () => setImmediate(done));
    },
    final: (done) => send(exec.close, [Buffer.of(exec.stdin)], done),
  });
  const read = (): void => socket.resume();
  const [stdout, stderr] = [new Readable({ read }), new Readable({ read })];
  let status = "";
  socket.on("message", (message: Buffer) => {
    const data = message.subarray(1);
    if (message[0] === exec.status) status += data.toString();
    else if (data.length > 0 && !(message[0] === exec.stdout ? stdout : stderr).push(data)) socket.pause();
  });
  const exited = closed
    .then((cause) => {
      stdout.push(null);
      stderr.push(null);
      return exitCodeIn(status, cause);
    })
    .catch((cause: unknown) => Promise.reject(explain(cause)));
  return { stdin, stdout, stderr, exited, keepProcessAlive, detach: () => socket.terminate() };
}

function terminalOn(socket: PodSocket, explain: Explain): TerminalShell {
  return {
    ...shellOn(socket, explain),
    resize: ({ columns, rows }) =>
      socket.send(exec.resize, [Buffer.from(JSON.stringify({ Width: columns, Height: rows }))], () => {}),
  };
}

function exitCodeIn(text: string, socketError: unknown): number {
  if (text === "") throw socketError ?? new Error("the connection was lost");
  const status = JSON.parse(text) as ApiStatus & { status: string };
  if (status.status === "Success") return 0;
  const code = status.details?.causes?.find(({ reason }) => reason === "ExitCode")?.message;
  if (code === undefined) throw new Error(status.message);
  return Number(code);
}

/** The protocol cannot close one direction, and tells of a refused connection only after it has opened. */
function streamOn({ socket, closed, send, keepProcessAlive }: PodSocket, explain: Explain): Releasable {
  const stream = new Duplex({
    allowHalfOpen: false,
    read: () => socket.resume(),
    write: (chunk: Buffer, _, done) => send(portForward.data, [chunk], done),
    destroy(error, done) {
      socket.terminate();
      done(error);
    },
  });
  // A refusal can come in one read with the opening, before the caller has the stream.
  stream.on("error", () => {});
  const announced = new Set<number | undefined>();
  socket.on("message", (message: Buffer) => {
    // Each channel opens with the two bytes of the port's number.
    const data = message.subarray(announced.has(message[0]) ? 1 : 3);
    announced.add(message[0]);
    if (data.length === 0) return;
    if (message[0] === portForward.error) stream.destroy(explain(data.toString()));
    else if (!stream.push(data)) socket.pause();
  });
  // 1006 stands for a connection that ended with no closing handshake.
  socket.once("close", (code) => {
    if (code !== 1006) stream.push(null);
    else void closed.then((cause) => stream.destroy(explain(cause ?? "the connection was lost")));
  });
  return Object.assign(stream, { unref: () => keepProcessAlive(false) });
}
