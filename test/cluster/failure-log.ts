import { appendFile } from "node:fs/promises";
import type { SerializedError } from "vitest";
import type { Reporter, TestModule } from "vitest/node";

function entry(where: string, { message, stacks = [] }: SerializedError): string {
  const frames = stacks.slice(0, 3).map(({ file, line }) => `${file}:${line}`);
  const lines = [...message.slice(0, 600).split("\n"), ...frames];
  return `${where}\n${lines.map((line) => `    ${line}\n`).join("")}`;
}

function entriesOf(module: TestModule): string[] {
  const inHooks = [module, ...module.children.allSuites()].flatMap((suite) => suite.errors());
  const inTests = [...module.children.allTests("failed")].flatMap((test) =>
    (test.result().errors ?? []).map((error) => entry(`${module.relativeModuleId} > ${test.fullName}`, error)),
  );
  return [...inHooks.map((error) => entry(module.relativeModuleId, error)), ...inTests];
}

/** Adds a run's failures to a file, in short. One run's own report is soon buried under what the others print. */
export function failureLog(path: string): Reporter {
  return {
    onTestRunEnd(modules, unhandled) {
      const outsideTests = unhandled.map((error) => entry(`Unhandled, in ${String(error.VITEST_TEST_PATH)}`, error));
      return appendFile(path, [...modules.flatMap(entriesOf), ...outsideTests].join(""));
    },
  };
}
