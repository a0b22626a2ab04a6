import { expect, test } from "vitest";
import pretend from "../../test/pretend/provider.ts";
import { providerContract } from "./contract.ts";

// This provider lists nothing, and so fails the case once it has made a machine.
const { run } = providerContract.find(({ name }) => name.startsWith("provision finds what it made"));
const failure = "list does not show what provision made";
const runWith = (methods) => run({ namespace: "team", options: {}, newProvider: () => ({ ...pretend, ...methods }) });

test("a case that fails still destroys the machine that it made", async () => {
  const calls = [];
  const provision = (subject) => (calls.push(["provision", subject.mark]), pretend.provision(subject));
  const destroy = async ({ mark }) => void calls.push(["destroy", mark]);
  await expect(runWith({ provision, destroy })).rejects.toThrow(failure);
  expect(calls).toEqual(["provision", "destroy"].map((method) => [method, calls[0][1]]));
});

test("if that fails too, the error tells of both, and names what may be left", async () => {
  await expect(runWith({ destroy: () => Promise.reject(new Error("refused")) })).rejects.toThrow(
    new RegExp(`${failure}\\ncontract-\\w+ may be left: refused`),
  );
});
