import { rmSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { eventually } from "../../test/eventually.ts";
import { localWorkspace, recordingCall, signal } from "../../test/local-workspace.ts";
import { inRoot, stopProcesses } from "./commands.ts";
import { runSetup, runStart, runTeardown } from "./hooks.ts";
import { openWorkspace } from "./open.ts";

const isAlive = (sh, file) => sh(`grep -qs '^State:.[^Z]' /proc/$(cat ${file})/status && echo yes || :`) === "yes";

describe.concurrent("setup", () => {
  test("runs in the root with the variables, and stops at the first command that fails", async ({ onTestFinished }) => {
    const { workspace, root } = await localWorkspace({ variables: { WHO: "it's $me" }, finished: onTestFinished });
    const call = recordingCall();
    await expect(
      runSetup(workspace, { run: 'pwd; echo "$WHO" >&2; (exit 3); echo never' }, call),
    ).rejects.toMatchObject({
      reason: "SetupFailed",
      message: "setup exited with code 3: it's $me",
    });
    expect(call.lines).toEqual([root, "it's $me"]);
  });

  test("is picked up by a second caller, and never run twice", async ({ onTestFinished }) => {
    const { workspace, sh } = await localWorkspace({ finished: onTestFinished });
    const hook = { run: "echo run >>runs; echo first; until [ -e go ]; do sleep 0.05; done; echo last" };
    const dropped = new AbortController();
    const first = recordingCall(dropped.signal);
    const lost = runSetup(workspace, hook, first).catch(() => "lost");
    await eventually(() => expect(first.lines).toEqual(["first"]));
    dropped.abort();
    expect(await lost).toBe("lost");

    const second = recordingCall();
    const pickedUp = runSetup(workspace, hook, second);
    await eventually(() => expect(second.lines).toEqual(["first"]));
    sh("touch go");
    await pickedUp;
    rmSync(workspace.layout.runDirectory, { recursive: true });
    await runSetup(workspace, hook, recordingCall());
    expect(second.lines).toEqual(["first", "last"]);
    expect(sh("cat runs")).toBe("run");
  });

  test("is ended with its children at its timeout", async ({ onTestFinished }) => {
    const { workspace, sh } = await localWorkspace({ finished: onTestFinished });
    const hook = { run: 'cd /; env -i sleep 60 & echo $! >"$ENVOP_ROOT/pid"; wait', timeout: "5s" };
    await expect(runSetup(workspace, hook, recordingCall())).rejects.toMatchObject({ reason: "SetupTimedOut" });
    expect(isAlive(sh, "pid")).toBe(false);
  });

  test.for([
    ["as it should be", "#!/bin/sh\\n"],
    ["with no #! line", ""],
    ["with Windows line ends and a byte order mark", "\\357\\273\\277#!/usr/bin/env bash\\r\\n"],
  ])("from the repository runs %s, with no execute bit", async ([, firstLine], { onTestFinished }) => {
    const { workspace, sh } = await localWorkspace({ finished: onTestFinished });
    const end = firstLine.includes("\\r") ? "\\r\\n" : "\\n";
    sh(`mkdir .envop; printf '${firstLine}if true; then${end}basename "$0" >made${end}fi${end}' >.envop/setup.sh`);
    await runSetup(workspace, {}, recordingCall());
    expect(sh("cat made")).toBe("setup.sh");
  });
});

describe.concurrent("start and teardown", () => {
  test("a server keeps running, starts once a turn, and is replaced in the next", async ({ onTestFinished }) => {
    const { workspace, sh } = await localWorkspace({ finished: onTestFinished });
    const hook = { run: "echo $$ >>pids; exec sleep 60" };
    await runStart(workspace, hook, 1, recordingCall());
    await runStart(workspace, hook, 1, recordingCall());
    await eventually(() => expect(isAlive(sh, "pids")).toBe(true));
    await runStart(workspace, {}, 2, recordingCall());
    expect(sh("wc -l <pids")).toBe("1");
    expect(isAlive(sh, "pids")).toBe(false);
  });

  test("a start that fails at once is a failure", async ({ onTestFinished }) => {
    const { workspace } = await localWorkspace({ finished: onTestFinished });
    await expect(runStart(workspace, { run: "no-such-server" }, 1, recordingCall())).rejects.toMatchObject({
      reason: "StartFailed",
      message: expect.stringContaining("no-such-server"),
    });
  });

  test("a second in which the machine stalls does not hide such a failure", async ({ onTestFinished }) => {
    const { workspace } = await localWorkspace({ finished: onTestFinished });
    const stall = "read -r _ _ _ follower _ </proc/$PPID/stat; kill -STOP $follower; sleep 1.5; kill -CONT $follower";
    const started = runStart(workspace, { run: `sleep 0.05; ${stall}; sleep 0.1; exit 3` }, 1, recordingCall());
    await expect(started).rejects.toMatchObject({ reason: "StartFailed", message: "start exited with code 3" });
  });

  test("teardown runs once a turn", async ({ onTestFinished }) => {
    const { workspace, sh } = await localWorkspace({ finished: onTestFinished });
    for (const turn of [4, 4, 9]) await runTeardown(workspace, { run: "printf x >>runs" }, turn, recordingCall());
    expect(sh("cat runs")).toBe("xx");
  });
});

test("stopping sends TERM, then KILL, to all that works in the root and to nothing else", async () => {
  const [{ workspace, sh }, other] = await Promise.all([localWorkspace(), localWorkspace()]);
  const detach = (script, name) =>
    `env -i sh -c '${script}; echo $$ >${name}; while :; do sleep 0.1; done' >/dev/null 2>&1 &`;
  sh(detach('trap "echo saved >flushed; exit" TERM', "polite"));
  sh(detach('trap "" TERM', "stubborn"));
  other.sh(detach(":", "bystander"));
  await eventually(() => expect(sh("cat polite stubborn | wc -l") + other.sh("ls")).toBe("2bystander"));
  await stopProcesses(workspace, signal);
  expect(sh("cat flushed")).toBe("saved");
  expect([isAlive(sh, "polite"), isAlive(sh, "stubborn"), isAlive(other.sh, "bystander")]).toEqual([
    false,
    false,
    true,
  ]);
});

test("any text reaches a command as it is, as a variable and as an argument", async () => {
  const { workspace } = await localWorkspace();
  const awkward = fc.string({ unit: fc.constantFrom(...Array.from("'\"\\$`(){};&|<>*?~#!-= \n\r\té😀a")) });
  const property = fc.asyncProperty(awkward, async (value) => {
    await openWorkspace(workspace, { name: "tester", tools: [], variables: { VALUE: value }, files: {} }, signal);
    const command = inRoot(workspace, ["sh", "-c", 'printf %s/%s "$VALUE" "$1"', "sh", value]);
    expect((await workspace.host.exec(command, { signal })).stdout).toBe(`${value}/${value}`);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("a missing tool is named", async () => {
  const { workspace } = await localWorkspace();
  const opening = { name: "tester", tools: ["no-such-tool"], variables: {}, files: {} };
  await expect(openWorkspace(workspace, opening, signal)).rejects.toMatchObject({
    reason: "MissingTool",
    message: expect.stringContaining("no-such-tool"),
  });
});
