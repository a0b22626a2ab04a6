import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rm, rmdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { canHaveVms, offerDemoVm, stopVmBuilder } from "../vm/demo-vm.ts";
import type { Backend, BootOptions } from "./backend.ts";
import { backendNamed, chooseBackend } from "./choose-backend.ts";
import { buildFixtureImages, buildOperatorImage, type FixtureImages } from "./images.ts";
import { operator } from "./operator.ts";
import { buildDirOf, projectDir } from "./paths.ts";
import { applyManifests, establishedOn, run, step } from "./run.ts";
import { type Variables, writeShellEnv } from "./shell-env.ts";
import { type SshHost, startSshHost } from "./ssh-host.ts";

/** Marks a folder as a cluster's, and so as safe to delete. Holds the name of its backend. */
const marker = ".envop-cluster";

export interface ClusterOptions extends BootOptions {
  readonly withOperator: boolean;
  /** Of the operator. The default is the chart's. */
  readonly replicas?: number | undefined;
}

/** Boots the cluster in `dir` unless it runs already, brings it up to date, and resolves to its shell variables. */
export async function startCluster(dir: string, options: ClusterOptions): Promise<Variables> {
  const backend = await chooseBackend();
  const toolsDir = await backend.installTools();
  const [fixtures, operatorImage] = await Promise.all([
    prepareNode(backend, dir, options),
    options.withOperator ? buildOperatorImage(backend) : undefined,
  ]);
  const env = await writeShellEnv(dir, toolsDir, {
    WORKSPACE_IMAGE: fixtures.workspace,
    BUSYBOX_IMAGE: fixtures.busybox,
    NO_SHELL_IMAGE: fixtures.pause,
    ...(operatorImage && { OPERATOR_IMAGE: operatorImage }),
  });
  const [sshHost] = await Promise.all([
    step("Started the git server, the SSH host and the volume provisioner", () =>
      installServices(fixtures.services, env),
    ),
    operatorImage &&
      step("Installed the chart", async () => {
        await backend.loadImage(dir, operatorImage);
        await installChart(operatorImage, { workspaceImage: fixtures.workspace, replicas: options.replicas }, env);
      }),
    // Not in dist/, which a build for another cluster would take from under this one's users.
    operatorImage && run([process.execPath, "build.ts", buildDirOf(dir)], { cwd: projectDir }),
  ]);
  if (operatorImage) await Promise.all([sshHost.offer(["*"]), canHaveVms && offerDemoVm(dir, fixtures.services, env)]);
  return env;
}

export async function removeCluster(dir: string): Promise<void> {
  if (!existsSync(dir)) return;
  if ((await readdir(dir)).length === 0) return rmdir(dir);
  if (!existsSync(join(dir, marker))) {
    throw new Error(`${dir} holds files that are not a cluster's; name a new or empty folder`);
  }
  const backend = await backendNamed(await readFile(join(dir, marker), "utf8"));
  await stopVmBuilder(dir);
  await backend.halt(dir);
  await rm(dir, { recursive: true, force: true });
}

async function prepareNode(backend: Backend, dir: string, options: BootOptions): Promise<FixtureImages> {
  const images = await buildFixtureImages(backend);
  if (!(await backend.isRunning(dir))) {
    await removeCluster(dir);
    await mkdir(dir, { recursive: true, mode: 0o700 });
    await writeFile(join(dir, marker), backend.name);
    await step("Booted Kubernetes", () => backend.boot(dir, { ...options, pauseImage: images.pause }));
  }
  await step("Loaded the cluster's own images", async () => {
    for (const image of Object.values(images)) await backend.loadImage(dir, image);
  });
  return images;
}

async function installServices(image: string, env: Variables): Promise<SshHost> {
  const manifests = await Promise.all(
    ["storage.yaml", "git.yaml"].map((file) => readFile(join(import.meta.dirname, "manifests", file), "utf8")),
  );
  const input = manifests.join("---\n").replaceAll("SERVICES_IMAGE", image);
  await applyManifests(input, env);
  const sshHost = await startSshHost("demo-ssh", image, env);
  await waitForDeployments("envop-storage", env);
  await waitForDeployments("envop-demo", env);
  return sshHost;
}

async function installChart(image: string, values: object, env: Variables): Promise<void> {
  const { namespace, name } = operator;
  const [repository, tag] = image.split(":");
  const input = JSON.stringify({
    image: { repository, tag, pullPolicy: "Never" },
    ...values,
    kubevirt: { enabled: true },
  });
  const release = [name, "charts/environment-operator", `--namespace=${namespace}`];
  // Forcing takes back any field that kubectl has edited since the last install.
  const flags = ["--install", "--create-namespace", "--force-conflicts", "--values=-"];
  await run(["helm", "upgrade", ...release, ...flags], { cwd: projectDir, env, input });
  await establishedOn(env);
  await waitForDeployments(namespace, env);
}

async function waitForDeployments(namespace: string, env: Variables): Promise<void> {
  const kubectl = ["kubectl", `--namespace=${namespace}`] as const;
  try {
    await run([...kubectl, "rollout", "status", "deployments", "--timeout=300s"], { env });
  } catch (cause) {
    const pods = await run([...kubectl, "get", "pods"], { env });
    const warnings = await run([...kubectl, "events", "--types=Warning"], { env });
    throw new Error(`The Deployments in ${namespace} did not become ready:\n${pods}\n${warnings}`, { cause });
  }
}
