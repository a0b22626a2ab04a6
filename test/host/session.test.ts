import { execFile } from "node:child_process";
import { mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { localHost } from "../../providers/host/local.ts";
import { SessionHost } from "../../providers/host/session-host.ts";
import { sshHost } from "../../providers/host/ssh/ssh-host.ts";
import { asLeader } from "../../providers/host/wrappers.ts";
import { patienceMs } from "../eventually.ts";
import { closing, sh } from "./rig.ts";
import { sessionSuite } from "./session-suite.ts";
import { useSshd } from "./sshd/use-sshd.ts";
import { hostSuite } from "./suite.ts";

async function endsUnaided(target) {
  const program = `${import.meta.dirname}/session-caller.ts`;
  const { stdout } = await promisify(execFile)(process.execPath, [program, JSON.stringify(target)], {
    timeout: patienceMs,
  });
  expect(stdout).toBe("one\ntwo\n");
}

describe("on this machine", () => {
  hostSuite({ kind: "local", connect: () => new SessionHost(localHost()), parts: ["commands", "watchdog", "files"] });
  describe.concurrent("sessions", () => {
    sessionSuite(() => localHost());
    test("Node waits for a command, and not for an idle session", () => endsUnaided(null));

    test("without setsid, each command has a shell of its own", async (context) => {
      const directory = await mkdtemp(`${tmpdir()}/envop-path-`);
      context.onTestFinished(() => rm(directory, { recursive: true }));
      for (const tool of ["sh", "sleep"]) await symlink(`/bin/${tool}`, `${directory}/${tool}`);
      const host = closing(context, new SessionHost(localHost({ PATH: directory })));
      expect([await sh(host, "echo one"), await sh(host, "echo two")]).toEqual(["one", "two"]);
    });
  });
});

test("a shell that its runtime left in another's process group gets one of its own", async () => {
  const script = 'echo "$1" $(($$ - $(cut -d" " -f5 /proc/$$/stat)))';
  expect((await promisify(execFile)("sh", ["-c", asLeader, "sh", script, "a 'b'"])).stdout).toBe("a 'b' 0\n");
});

describe.concurrent("over SSH, where sh is bash and the login shell prints a banner", () => {
  const sshd = useSshd({}, "ln -sf bash /bin/sh");
  sessionSuite(() => sshHost(sshd().target("fish")));
  test("Node waits for a command, and not for an idle connection", () => endsUnaided(sshd().target("dev")));
});
