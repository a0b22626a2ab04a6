import { availableParallelism } from "node:os";
import { defaultExclude, defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { failureLog } from "./test/cluster/failure-log.ts";

// The EC2 stand-in runs its guests in Linux namespaces.
const isLinuxRoot = process.platform === "linux" && process.getuid?.() === 0;
const never = [...defaultExclude, ".cluster/**", "dist/**", ...(isLinuxRoot ? [] : ["test/ec2/**"])];

const integration = ["**/*.integration.test.ts", "test/**/*.test.ts"];
const e2e = "test/e2e/**/*.test.ts";
const guest = "test/e2e/gpu-vm-guest.test.ts";
const exclusive = "test/e2e/**/*.exclusive.test.ts";

// Starting a process and importing the code would be most of the time that many a file takes. A small heap makes
// each of the thousands of forks cheaper. V8's helper threads and best compiler cost more CPU here than they save.
const sharingProcesses = {
  isolate: false,
  execArgv: ["--max-semi-space-size=4", "--single-threaded-gc", "--max-opt=2"],
};
// A deadline is there to end a hang. The machine may be saturated, so none is near what a test takes.
const patient = { ...sharingProcesses, testTimeout: 420_000, hookTimeout: 420_000 };
const onCluster = { ...patient, globalSetup: "test/cluster/global-setup.ts" };

const firstToRun = [
  // These need no tool or image, so they have work to do while the others' are being made.
  /\/source-cache\/|\/local\.test\.ts$/,
  // These wait for a timer, or do one thing at a time. Started last, they would end a run on an idle machine.
  /\/(ssh-host|life|bad-input|day|pod-host|kept-work|package|serves|lease|ssh|ssh-connections|session)\.test\.ts$/,
  /^/,
];

class InOrderOfWaits extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => firstToRun.findIndex((each) => each.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

const failureLogPath = process.env.ENVOP_TEST_FAILURE_LOG;

export default defineConfig({
  test: {
    // Several runs share the terminal, so none may redraw it.
    reporters: [["default", { summary: false }], ...(failureLogPath ? [failureLog(failureLogPath)] : [])],
    slowTestThreshold: 20_000,
    sequence: { sequencer: InOrderOfWaits },
    projects: [
      {
        test: {
          ...sharingProcesses,
          name: "unit",
          include: ["**/*.test.ts"],
          exclude: [...never, ...integration],
          maxWorkers: "100%",
          testTimeout: 60_000,
          sequence: { groupOrder: 0 },
        },
      },
      {
        test: {
          ...patient,
          name: "integration",
          include: integration,
          exclude: [...never, e2e],
          maxWorkers: 3,
          sequence: { groupOrder: 1 },
        },
      },
      // An emulated guest takes a processor for minutes, so it starts ahead of e2e.
      { test: { ...onCluster, name: "guest", include: [guest], sequence: { groupOrder: 5 } } },
      {
        test: {
          ...onCluster,
          name: "e2e",
          include: [e2e],
          exclude: [...never, exclusive, guest],
          // Enough tests at once to fill the processors. More would only make each one slower.
          maxWorkers: 4,
          maxConcurrency: Math.min(availableParallelism() + 1, 8),
          sequence: { groupOrder: 3 },
        },
      },
      {
        test: {
          ...onCluster,
          name: "exclusive",
          include: [exclusive],
          env: { ENVOP_TEST_EXCLUSIVE: "1" },
          fileParallelism: false,
          maxConcurrency: 8,
          sequence: { groupOrder: 4 },
        },
      },
    ],
  },
});
