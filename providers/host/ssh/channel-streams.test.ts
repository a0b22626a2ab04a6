import { PassThrough, Readable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { shellOn } from "./channel-streams.ts";

test("endless input for a channel that has just closed does not starve the event loop", async () => {
  const channel = Object.assign(new PassThrough(), { stderr: new PassThrough() }).end();
  const { stdin, exited } = shellOn({ channel, lost: new AbortController().signal }, () => new Error("no exit code"));
  exited.catch(() => {});
  let chunks = 0;
  const input = new Readable({ read: () => input.push(++chunks < 1000 ? Buffer.alloc(65_536) : null) });
  input.pipe(stdin);
  await setImmediate();
  input.destroy();
  expect(chunks).toBeLessThan(10);
});
