import { expect, test } from "vitest";
import { Workspace } from "./workspace.ts";

test.for([
  ["DiskFull", 75, "tar: ./big: Cannot write: No space left on device"],
  ["DiskFull", 75, "tar: ./big: Wrote only 512 of 10240 bytes"],
  ["DiskFull", 75, "tar: write error: Quota exceeded"],
  ["Retrying", 75, "tar: Unexpected EOF in archive"],
])("the reason is %s for code %i and %s", async ([reason, code, stderr]) => {
  const workspace = new Workspace({ exec: async () => ({ code, stdout: "", stderr }) }, {});
  await expect(workspace.run("", ["unpack"], {})).rejects.toMatchObject({ reason });
});
