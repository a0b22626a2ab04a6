import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { localHost } from "./local.ts";

test("a command whose output stream is closed under it fails, and does not wait for room", async () => {
  const output = new PassThrough();
  output.once("readable", () => output.destroy());
  await expect(localHost().exec(["yes"], { output })).rejects.toThrow("output was closed");
  await expect(localHost().exec(["echo"], { output })).rejects.toThrow("output was closed");
});
