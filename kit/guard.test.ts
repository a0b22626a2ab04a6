import { expect, test, vi } from "vitest";
import * as z from "zod";
import { PermanentError, TransientError } from "../base/errors.ts";
import { testCall as call, testContext, testProvider } from "./testing/context.ts";

const layout = { root: "/w/repo", home: "/w/home", stateDirectory: "/w/state", runDirectory: "/w/run" };
const handle = { provider: "box", ...layout, writeRoots: [], managed: true, persistent: true, persisted: { id: 7 } };
const ssh = { address: "box", port: 22, user: "dev", hostKeys: [], jumpHost: undefined };
const subject = { mark: { instance: "a", installation: "b" }, namespace: "team", options: {}, hasFiles: false };

function box(changes = {}) {
  return {
    name: "box",
    label: "Box",
    ownsRoot: true,
    options: z.strictObject({ size: z.int().default(1) }),
    place: vi.fn(async () => ({ resources: [], details: {} })),
    provision: vi.fn(async () => handle),
    ...Object.fromEntries(["reconnect", "connect", "suspend", "destroy", "list"].map((name) => [name, vi.fn()])),
    ...changes,
  };
}

test("options are parsed for place and provision, and bad ones never reach the provider or block a destroy", async () => {
  const inner = box();
  const provider = await testProvider(inner);
  const bad = { ...subject, options: provider.options.parse({ size: "big" }) };
  for (const method of ["place", "provision"]) {
    await expect(provider[method](bad, call)).rejects.toThrow(/^spec\.provider\.plugin\.options\.size: /);
    await provider[method](subject, call);
    expect(inner[method].mock.calls).toEqual([[{ ...subject, options: { size: 1 } }, expect.objectContaining(call)]]);
  }
  await provider.destroy(bad, call);
  expect(inner.destroy).toHaveBeenCalledWith({ ...subject, options: undefined }, call);
});

test("a good handle passes unchanged", async () => {
  const good = { ...handle, persisted: { ssh, zone: undefined, tags: [{ name: "a", value: undefined }] } };
  const provider = await testProvider(box({ provision: async () => good, authorize() {} }));
  expect(await provider.provision(subject, call)).toEqual(good);
});

test.for([
  ["handle.provider", { provider: "repoCopy" }],
  ["handle.root", { root: "/" }],
  ["handle.root", { root: "repo" }],
  ["handle.root", { root: "/w/../etc" }],
  ["handle.home", { home: undefined }],
  ["handle.stateDirectory", { stateDirectory: "/w/repo/.state" }],
  ["handle.root", { runDirectory: "/w" }],
  ["handle.home", { runDirectory: "/w/home" }],
  ["handle.persisted.ssh.port", { persisted: { ssh: { address: "box" } } }],
  ["handle.persisted.ssh", { persisted: { ssh } }],
  ["handle.persisted", { persisted: { count: 1n } }],
  ["handle.persisted", { persisted: { text: "x".repeat(70_000) } }],
  ["handle.managed", {}, { ownsRoot: false }],
])("a handle is refused for %s (%#)", async ([field, change, more]) => {
  const provider = await testProvider(box({ provision: async () => ({ ...handle, ...change }), ...more }));
  const error = await provider.provision(subject, call).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(PermanentError);
  expect(error.message).toContain(`${field}:`);
});

test("a bad handle cannot be foreseen", async () => {
  async function provision(_, { foresee }) {
    foresee({ ...handle, root: "/" });
    foresee(handle);
    return handle;
  }
  const foresee = vi.fn();
  await (await testProvider(box({ provision }))).provision(subject, { ...call, foresee });
  expect(foresee.mock.calls).toEqual([[handle]]);
});

test("a presence that cannot be read is never taken for missing", async () => {
  const provider = await testProvider(box({ reconnect: async () => ({ state: "gone" }) }));
  await expect(provider.reconnect(subject, call)).rejects.toThrow(TransientError);
});

test("a test context has the ports that it is given, and the others throw", async () => {
  const context = testContext({}, { readSecret: async () => ({ token: "t" }) });
  expect(await context.readSecret("any")).toEqual({ token: "t" });
  expect(() => context.kubernetes({ method: "GET", path: "/api" })).toThrow('the port "kubernetes" was not supplied');
});
