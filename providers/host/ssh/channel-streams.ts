import { Duplex, PassThrough, Writable, type WritableOptions } from "node:stream";
import type { ClientChannel } from "ssh2";
import { onAbort, unlessAborted } from "../../../base/abort.ts";
import { exitCodeOfSignal } from "../signals.ts";
import type { Shell } from "../transport.ts";
import type { OpenChannel } from "./channels.ts";

// ssh2's channel is not quite a stream: `destroy` sends an end of input first and emits nothing, a write to a closed
// channel is never answered, and a lost connection looks like an ordinary end.

/** Closes a channel and drops what it still holds, without which ssh2 never reports the close. */
export function abandon(channel: ClientChannel): void {
  channel.close();
  channel.unpipe().resume();
  channel.stderr.unpipe().resume();
}

export function shellOn({ channel, lost }: OpenChannel<ClientChannel>, noExitCode: () => Error): Shell {
  shareBackpressure(channel);
  const stdin = new Writable(writingTo(channel));
  const exit = new Promise<number>((resolve, reject) => {
    const settle = (code?: number | null, signal?: string): void =>
      code === undefined ? reject(noExitCode()) : resolve(code ?? exitCodeOfSignal(signal));
    // An exit that came in one read with the channel's opening had no listener yet. The close tells of it again.
    channel.once("exit", settle).once("close", settle);
  });
  // The exit code can overtake the last of the output, which a drop would then cut unnoticed.
  const ended = new Promise((resolve) => channel.once("end", resolve));
  const exited = unlessAborted(Promise.all([exit, ended]), lost).then(([code]) => code);
  const stdout = channel.pipe(new PassThrough());
  const stderr = channel.stderr.pipe(new PassThrough());
  function detach(): void {
    abandon(channel);
    for (const stream of [stdin, stdout, stderr]) stream.destroy();
  }
  return { stdin, stdout, stderr, exited, detach };
}

export function streamOn({ channel, lost }: OpenChannel<ClientChannel>): Duplex {
  const stream = new Duplex({
    ...writingTo(channel),
    read: () => channel.resume(),
    destroy(error, done) {
      abandon(channel);
      done(error);
    },
  });
  channel.on("data", (chunk: Buffer) => stream.destroyed || stream.push(chunk) || channel.pause());
  channel.once("end", () => stream.push(null));
  const forget = onAbort(lost, () => stream.destroy(lost.reason));
  channel.once("close", () => {
    forget();
    if (stream.readableEnded) stream.destroy();
    else stream.once("end", () => stream.destroy());
  });
  return stream;
}

function writingTo(channel: ClientChannel): Pick<WritableOptions, "write" | "final"> {
  // The one error is a write after the peer has closed, which its close reports.
  channel.on("error", () => {});
  return {
    // Such a write fails within the tick. Endless input would go round for ever, and that close would never be seen.
    write: (chunk: Buffer, _, done) => void channel.write(chunk, (error) => (error ? setImmediate(done) : done())),
    final(done) {
      channel.end();
      done();
    },
  };
}

/** Both streams have one window, which ssh2 opens whenever either has room. The watchdog's notes would keep it open. */
function shareBackpressure(channel: ClientChannel): void {
  const { stderr } = channel;
  const [push, read] = [stderr.push.bind(stderr), stderr._read.bind(stderr)];
  const hasRoom = (): boolean => channel.readableLength < channel.readableHighWaterMark;
  stderr.push = (chunk) => push(chunk) && hasRoom();
  stderr._read = (size) => hasRoom() && read(size);
}
