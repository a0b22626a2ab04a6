import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { closing, signal } from "./rig.ts";

const megabyte = 2 ** 20;

/** Greets one client, echoes as many bytes as its argument says, and closes. Perl is on every test machine. */
const echoServer = `use IO::Socket::INET; alarm 400; $| = 1;
$server = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1); print $server->sockport;
$client = $server->accept; print $client "hello"; $left = shift;
while ($left > 0 && ($size = sysread $client, $data, 65536)) { print $client $data; $left -= $size }`;

async function startEchoServer(host, bytes) {
  const server = await host.spawn(["perl", "-e", echoServer, String(bytes)], signal);
  return { server, port: Number((await once(server.stdout, "data"))[0]) };
}

export function streamsSuite({ host, connect, kind }) {
  // Far more than any buffer on the way holds. A whole gigabyte through a pod takes over a minute of processor time.
  const megabytes = Number(process.env.STREAM_MIB ?? (kind === "local" ? 1024 : 256));
  test(
    `${megabytes} MiB go in and come back to a reader that stalls, with little in between`,
    { timeout: 600_000 },
    async () => {
      const block = randomBytes(megabyte);
      const [sent, received] = [
        { bytes: 0, sum: 0 },
        { bytes: 0, sum: 0 },
      ];
      const tally = (total, chunk) =>
        Object.assign(total, { bytes: total.bytes + chunk.length, sum: crc32(chunk, total.sum) });
      const baseline = process.memoryUsage.rss();
      const most = { inFlight: 0, memory: 0 };
      function* blocks() {
        while (sent.bytes < megabytes * megabyte) {
          most.inFlight = Math.max(most.inFlight, tally(sent, block).bytes - received.bytes);
          most.memory = Math.max(most.memory, process.memoryUsage.rss() - baseline);
          yield block;
        }
      }
      const command = await host().spawn(["cat"], signal);
      Readable.from(blocks(), { objectMode: false }).pipe(command.stdin);
      await sleep(3000);
      for await (const chunk of command.stdout) tally(received, chunk);
      expect([await command.exited, received]).toEqual([0, sent]);
      expect(most.inFlight).toBeLessThan(128 * megabyte);
      expect(most.memory).toBeLessThan(400 * megabyte);
    },
  );

  test("a forwarded port carries binary data both ways, and ends when the server closes", async () => {
    const data = randomBytes(5 * megabyte);
    const { port } = await startEchoServer(host(), data.length);
    const stream = await host().forward(port);
    stream.write(data);
    expect((await buffer(stream)).equals(Buffer.concat([Buffer.from("hello"), data]))).toBe(true);
  });

  test.skipIf(kind === "pod")("a forwarded port can be closed one way", async () => {
    const stream = await host().forward((await startEchoServer(host(), megabyte)).port);
    expect(await text(stream.end(" again"))).toBe("hello again");
  });

  test("destroying a forwarded stream closes the server's connection", async () => {
    const { server, port } = await startEchoServer(host(), megabyte);
    const stream = await host().forward(port);
    await once(stream, "data");
    stream.destroy();
    expect(await server.exited).toBe(0);
  });

  test("closing the host fails its forwarded streams", async (context) => {
    const other = closing(context, connect());
    const stream = await other.forward((await startEchoServer(host(), megabyte)).port);
    other.close();
    await expect(text(stream)).rejects.toMatchObject({ reason: "Unreachable" });
  });

  test("a port where nothing listens is unreachable", async () => {
    const { server, port } = await startEchoServer(host(), 0);
    await Promise.all([host().forward(port).then(text), server.exited]);
    const refused = { reason: "Unreachable", message: expect.stringMatching(new RegExp(`${port}.*refused`, "is")) };
    await expect(host().forward(port).then(text)).rejects.toMatchObject(refused);
  });
}
