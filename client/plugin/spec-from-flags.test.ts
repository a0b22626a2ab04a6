import { expect, test } from "vitest";
import { labelsFrom, providerMeant, specFrom } from "./spec-from-flags.ts";

test.for([
  [{}, {}],
  [
    { template: "app", ref: "v1" },
    { templateName: "app", source: { git: { ref: "v1" } } },
  ],
  [{ image: "node:26" }, { provider: { repoCopy: { image: "node:26" } } }],
  [{ provider: "ssh-host" }, { provider: { sshHost: {} } }],
  [{ gpus: 0, backend: "lab" }, { provider: { gpuVm: { gpus: 0, backendName: "lab" } } }],
  [
    { provider: "mine", set: ["provider.plugin.options.size=2"] },
    { provider: { plugin: { name: "mine", options: { size: 2 } } } },
  ],
  [
    { env: ["A=b=c", "EMPTY="] },
    {
      env: [
        { name: "A", value: "b=c" },
        { name: "EMPTY", value: "" },
      ],
    },
  ],
  [{ set: ["spec.start.run=echo a: b # c"] }, { start: { run: "echo a: b # c" } }],
  [{ set: ["serves.tools=[a, b]", 'branch="412"'] }, { serves: { tools: ["a", "b"] }, branch: "412" }],
  [{ set: ["start.run=[ -f a ] && [ -f b ]"] }, { start: { run: "[ -f a ] && [ -f b ]" } }],
  [{ set: [String.raw`attribution.a\.b=c`] }, { attribution: { "a.b": "c" } }],
])("%j", ([flags, spec]) => {
  expect(specFrom(flags)).toEqual(spec);
});

test.for([
  [{ ref: "main" }, "need a git URL"],
  [{ backend: "lab" }, "--backend needs --provider"],
  [{ provider: "repoCopy", gpus: 1 }, "--gpus needs"],
  [{ env: ["TOKEN"] }, "--env takes KEY=VALUE"],
  [{ set: ["__proto__.x=1"] }, "not a field's path"],
  [{ branch: "a", set: ["branch.x=1"] }, "branch has no fields"],
])("%j is refused", ([flags, message]) => {
  expect(() => specFrom(flags)).toThrow(message);
});

test("an image is one for the inherited provider", () => {
  const vm = { provider: { gpuVm: {} } };
  expect(providerMeant({ image: "cuda" }, vm)).toBe("gpuVm");
  expect(providerMeant({ image: "node", provider: "repoCopy" }, vm)).toBe("repoCopy");
  expect(providerMeant({}, vm)).toBeUndefined();
});

test("labels come in one flag or several", () => {
  expect(labelsFrom(["a=1,b=", "c=3"])).toEqual({ a: "1", b: "", c: "3" });
});
