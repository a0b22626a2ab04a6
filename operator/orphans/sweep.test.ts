import { expect, test } from "vitest";
import pretend from "../../test/pretend/provider.ts";
import { sweep } from "./sweep.ts";

const stray = { instance: "stray", description: "VirtualMachine team/stray", running: true };
const reported = [{ instance: "stray", resources: [stray.description] }];

function sweepWith(methods, destroy) {
  const api = { list: async () => ({ items: [] }) };
  const providers = [{ ...pretend, list: async () => [stray], ...methods }];
  return sweep({ api, providers, installation: "ours", signal: new AbortController().signal }, destroy);
}

async function slowly(_, { progress }) {
  progress.waiting("StillPresent", "it is shutting down");
}

test("an orphan that is slow to stop or to go is no problem", async () => {
  expect(await sweepWith({ suspend: slowly })).toEqual({ orphans: reported, problems: [] });
  expect(await sweepWith({ destroy: slowly }, ["stray"])).toEqual({ orphans: [], problems: [] });
});

test("one that never goes is reported, with what it was waiting for", async () => {
  const destroy = (...words) => slowly(...words).then(() => Promise.reject(new Error("timed out")));
  expect(await sweepWith({ destroy }, ["stray"])).toEqual({
    orphans: reported,
    problems: ["cannot destroy stray: timed out (it is shutting down)"],
  });
});

test("a machine that could not be listed is a problem, though the others were", async () => {
  async function list(_, { progress }) {
    progress.waiting("Unreachable", "cannot list host a");
    return [stray];
  }
  expect(await sweepWith({ list })).toEqual({ orphans: reported, problems: ["cannot list host a"] });
});
