import { mkdtempDisposable, readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { canHaveVms } from "../vm/demo-vm.ts";
import { buildDebianGuest } from "../vm/install.ts";
import { chooseBackend } from "./choose-backend.ts";
import { frugalGo, switchLessOften } from "./frugal.ts";
import { buildFixtureImages, buildOperatorImage } from "./images.ts";
import { canInstallPackages, installPackages } from "./linux/packages.ts";
import { projectDir } from "./paths.ts";
import { runVisibly } from "./run.ts";
import type { Variables } from "./shell-env.ts";
import { startTestCluster } from "./test-cluster.ts";

const testPackages = ["git", "git-lfs", "openssh-client", "openssh-server", "openssl", "sudo"];

/** The longest lane. It does one thing at a time, so its cluster and its helm, npm and kubectl go first. */
const urgentProject = "exclusive";

function vitest(args: string[], env: Variables = {}, niceness = 0): Promise<number> {
  const command = [process.execPath, "node_modules/vitest/vitest.mjs", "run", ...args];
  return runVisibly(["nice", "-n", String(niceness), ...command], { cwd: projectDir, env });
}

async function installTestPackages(): Promise<void> {
  if (await canInstallPackages()) await installPackages(testPackages);
}

/** The longest lane waits for these, so what would slow their builds comes after. */
async function firstImages(): Promise<void> {
  const backend = await chooseBackend();
  await Promise.all([buildFixtureImages(backend), buildOperatorImage(backend)]);
}

/** Should it fail, the guest's own test builds again, and says why. */
async function buildGuestEarly(): Promise<void> {
  if (!canHaveVms) return;
  await firstImages();
  await buildDebianGuest(await chooseBackend()).catch(() => {});
}

/** Runs the tests that `args` pick, or else all of them, and resolves to the exit code. */
export async function runTests(args: string[]): Promise<number> {
  await switchLessOften();
  if (args.length > 0 || process.env.ENVOP_TEST_CLUSTER) return installTestPackages().then(() => vitest(args));

  await using scratch = await mkdtempDisposable(join(tmpdir(), "envop-suite-"));
  const failures = join(scratch.path, "failures");
  await writeFile(failures, "");
  Object.assign(process.env, frugalGo, {
    NODE_COMPILE_CACHE: join(projectDir, "node_modules/.cache/node"),
    ENVOP_TEST_FAILURE_LOG: failures,
  });
  const results: { project: string; passed: boolean; from: number; to: number }[] = [];
  const seconds = (): number => Math.round(process.uptime());
  async function runProject(project: string, env?: Variables): Promise<void> {
    const from = seconds();
    const passed = (await vitest([`--project=${project}`], env, project === urgentProject ? 0 : 5)) === 0;
    results.push({ project, passed, from, to: seconds() });
  }
  async function runExclusive(packages: Promise<void>): Promise<void> {
    // These restart the operator again and again, and each replica would have to start.
    await using cluster = await startTestCluster({ frugal: true, urgent: true, replicas: 1 });
    await packages;
    await runProject("exclusive", cluster.env);
  }
  async function runShared(packages: Promise<void>, integration: Promise<void>): Promise<void> {
    await firstImages();
    await using cluster = await startTestCluster({ frugal: true });
    await packages;
    // Beside e2e, the integration tests would starve. The guest has a head start.
    await Promise.all([runProject("guest", cluster.env), integration.then(() => runProject("e2e", cluster.env))]);
  }

  await runProject("unit");
  const packages = installTestPackages();
  // While one lane waits, for an image or for an operator to come back, the others have the processors.
  const integration = packages.then(() => runProject("integration"));
  const lanes = [integration, runExclusive(packages), runShared(packages, integration), buildGuestEarly()];
  await Promise.allSettled(lanes);
  console.log(await readFile(failures, "utf8"));
  for (const { project, passed, from, to } of results) {
    console.log(`${project.padEnd(12)} ${passed ? "passed" : "FAILED"} in ${to - from} s, from ${from} s to ${to} s`);
  }
  await Promise.all(lanes);
  return results.every(({ passed }) => passed) ? 0 : 1;
}
