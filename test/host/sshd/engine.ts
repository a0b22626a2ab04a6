import { spawn } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { backendNamed } from "../../cluster/choose-backend.ts";
import { buildFixture } from "../../cluster/images.ts";
import { cachedDir } from "../../cluster/linux/cache.ts";
import { ImageStore } from "../../cluster/linux/image-store.ts";
import { canInstallPackages, installPackages, unpackPackages } from "../../cluster/linux/packages.ts";
import { installTools } from "../../cluster/linux/tools.ts";
import { cacheDir } from "../../cluster/paths.ts";
import { succeeds, waitUntil } from "../../cluster/run.ts";

// Installing these would add services, and could replace what Docker ships.
const unpackedPackages = ["podman", "conmon", "crun"];
const libraries = ["libdevmapper1.02.1", "libglib2.0-0", "libgpgme11", "libseccomp2", "libsubid4", "libyajl2"];

/** Names the socket of this process's podman. testcontainers connects once in a process, so there is only one. */
const podmanVariable = "ENVOP_TEST_PODMAN";

let built: Promise<string> | undefined;
let store: Promise<string> | undefined;

export interface Engine {
  image: string;
  networkMode: string;
}

/**
 * Builds the image, and points testcontainers at Docker if that answers, or else at a podman of our own.
 * The container called `name` is removed when this process ends at the latest, however it ends.
 */
export async function prepareEngine(name: string): Promise<Engine> {
  // The library's own reaper would listen on every interface.
  Object.assign(process.env, { TESTCONTAINERS_HOST_OVERRIDE: "127.0.0.1", TESTCONTAINERS_RYUK_DISABLED: "true" });
  if (!process.env[podmanVariable] && (await succeeds(["docker", "info"]))) {
    startKeeper('cat; docker rm --force "$1"', [name]);
    return { image: await buildImage("docker"), networkMode: "bridge" };
  }
  if (!(await canInstallPackages())) {
    throw new Error("The SSH tests need a running Docker engine, or else root on Debian or Ubuntu with micromamba");
  }
  const [image, unpacked] = await Promise.all([buildImage("linux"), installPodman()]);
  const images = await (store ??= installTools().then((tools) => new ImageStore(tools).readOnlyStore(image)));
  const socket = (process.env[podmanVariable] ??= startPodman(unpacked, images));
  await waitUntil("podman listens", () => existsSync(socket));
  process.env.DOCKER_HOST = `unix://${socket}`;
  // A bridge would change the machine's interfaces and firewall.
  return { image, networkMode: "slirp4netns" };
}

function buildImage(backendName: string): Promise<string> {
  return (built ??= backendNamed(backendName).then(async (backend) => {
    const args = { TOOLBOX_IMAGE: await buildFixture(backend, "toolbox") };
    return backend.buildImage({ name: "sshd", context: join(import.meta.dirname, "image"), args });
  }));
}

async function installPodman(): Promise<string> {
  await installPackages([...libraries, "openssh-client", "slirp4netns"]);
  const release = readFileSync("/etc/os-release", "utf8");
  return cachedDir("podman", [release, unpackedPackages], (dir) => unpackPackages(unpackedPackages, dir));
}

function startPodman(unpacked: string, images: string): string {
  const state = mkdtempSync(join(cacheDir, "podman-state-"));
  // A socket's path must be short.
  const socketDir = mkdtempSync(join(tmpdir(), "envop-podman-"));
  const socket = join(socketDir, "socket");
  const serve = [join(import.meta.dirname, "podman.sh"), unpacked, images, state, socket];
  const script = 'unshare --mount --pid --fork --mount-proc bash "${@:3}" 2>"$1/log"; rm -rf "$1" "$2"';
  startKeeper(script, [state, socketDir, ...serve]);
  return socket;
}

/** Runs a script whose standard input ends when this process does. */
function startKeeper(script: string, values: string[]): void {
  const keeper = spawn("bash", ["-c", script, "bash", ...values], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  keeper.unref();
  (keeper.stdin as Socket).unref();
}
