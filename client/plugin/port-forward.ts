import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { messageOf } from "../../base/errors.ts";
import { bracketed } from "../../base/text.ts";
import type { Host } from "../../providers/host/host.ts";
import { isNotFound } from "../status.ts";
import type { Flags } from "./flags.ts";
import { remark, say } from "./output.ts";
import { hostFor } from "./session.ts";
import { onInterrupt } from "./signals.ts";

/** Runs until it is interrupted, or a connection finds that the environment is gone. */
export async function portForward(name: string, ports: string[], flags: Flags & { address: string }): Promise<number> {
  const pairs = ports.map(portPair);
  await using host = await hostFor(name, flags);
  const over = Promise.withResolvers<number>();
  const servers: Server[] = [];
  function failed(error: unknown): void {
    if (isNotFound(error)) over.reject(error);
    else if (!host.isClosed) remark(`warning: ${messageOf(error)}`);
  }

  try {
    for (const { local, remote } of pairs) {
      const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) =>
        relay(socket, host, remote, failed),
      );
      servers.push(server);
      await once(server.listen(local, flags.address), "listening").catch((cause: NodeJS.ErrnoException) => {
        const why = cause.code === "EADDRINUSE" ? `it is in use; :${remote} takes any free one` : cause.message;
        throw new Error(`cannot listen on port ${local}: ${why}`, { cause });
      });
      const { address, port } = server.address() as AddressInfo;
      say(`Forwarding from ${bracketed(address)}:${port} -> ${remote}`);
    }
    // An interrupt is the ordinary way to stop, as in kubectl.
    onInterrupt(() => over.resolve(0));
    return await over.promise;
  } finally {
    for (const server of servers) server.close();
  }
}

function relay(socket: Socket, host: Host, port: number, failed: (error: unknown) => void): void {
  const closed = new AbortController();
  socket.on("error", () => {}).once("close", () => closed.abort());
  function cut(error: unknown): void {
    if (!socket.destroyed) failed(error);
    socket.destroy();
  }
  host.forward(port, { signal: closed.signal }).then((stream) => {
    stream.once("error", cut).once("close", () => socket.destroySoon());
    socket.pipe(stream).pipe(socket);
  }, cut);
}

function portPair(text: string): { local: number; remote: number } {
  const [, first, second] = /^(?:(\d*):)?(\d+)$/.exec(text) ?? [];
  const [local, remote] = [Number(first ?? second), Number(second)];
  if (local <= 65_535 && remote >= 1 && remote <= 65_535) return { local, remote };
  throw new Error(`"${text}" is not a port; write 3000, LOCAL:3000, or :3000 for any free local one`);
}
