import { copyFile, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { type BaseImage, buildArgFlags, type ImageBuild, imageReference } from "../backend.ts";
import { cacheDir, projectDir } from "../paths.ts";
import { type Command, run, step } from "../run.ts";
import { cachedDir, withLock } from "./cache.ts";
import type { ExportedImage } from "./image-import.ts";
import type { Tools } from "./tools.ts";

const storeName = "image-store";
const storeDir = join(cacheDir, storeName);
/** Builds leave a copy of each new layer here. To push an image, buildah would pack and hash all of its layers again. */
const layersDir = join(storeDir, "layers");
const npmPackage = "npm@11";

/** Builds with buildah, on base images made from Debian's packages and this Node, so no image registry is needed. */
export class ImageStore {
  readonly #tools: Tools;
  #npmFlags: Promise<string[]> | undefined;

  constructor(tools: Tools) {
    this.#tools = tools;
  }

  async build({ name, context, target, bases = [], args = {} }: ImageBuild): Promise<string> {
    const baseFlags = await Promise.all(bases.map(async (base) => `--build-arg=${base}=${await this.#base(base)}`));
    const targetFlags = target ? [`--target=${target}`] : [];
    const flags = [...baseFlags, ...buildArgFlags(args), ...targetFlags, ...(await (this.#npmFlags ??= npmFlags()))];
    return withLock(`image-${name}`, () => this.#build(name, [...flags, context]));
  }

  async export(image: string): Promise<ExportedImage> {
    const inspected = await run(this.#buildah("inspect", "--type=image", image));
    const { Manifest: manifest, Config: config }: { Manifest: string; Config: string } = JSON.parse(inspected);
    return { image, manifest, config, layersDir };
  }

  /**
   * Resolves to a store with only this image, which nothing writes to again. Debian's podman takes a store's locks in
   * the opposite order to buildah, so the two deadlock if it reads the main one during a build.
   */
  async readOnlyStore(image: string): Promise<string> {
    const dir = await cachedDir(`${storeName}/read-only/store`, image, (entry) =>
      run(this.#buildah("push", image, `containers-storage:[overlay@${entry}/root+${entry}/run]${image}`)),
    );
    return join(dir, "root");
  }

  #base(base: BaseImage): Promise<string> {
    return base === "DEBIAN_IMAGE" ? this.#debian() : this.#node();
  }

  async #debian(): Promise<string> {
    const dockerfile = ["FROM scratch", "ADD root.tar /", "ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"];
    const script = join(import.meta.dirname, "debian.sh");
    return this.#buildOnce("debian", dockerfile, await readFile(script, "utf8"), (cwd) =>
      run(["unshare", "--mount", "bash", script], { cwd }),
    );
  }

  async #node(): Promise<string> {
    const dockerfile = [
      `FROM ${await this.#debian()}`,
      "COPY node /usr/local/bin/",
      "ADD npm-*.tgz /usr/local/lib/npm/",
      "RUN node --version && ln -s ../lib/npm/package/bin/npm-cli.js /usr/local/bin/npm",
    ];
    return this.#buildOnce("node", dockerfile, [process.version, npmPackage], async (context) => {
      await copyFile(process.execPath, join(context, "node"));
      await run(["npm", "pack", npmPackage], { cwd: context });
    });
  }

  async #buildOnce(
    name: string,
    dockerfile: readonly string[],
    inputs: unknown,
    fillContext: (context: string) => Promise<unknown>,
  ): Promise<string> {
    const dir = await cachedDir(`${storeName}/${name}`, [dockerfile, inputs], (entry) =>
      step(`Built the ${name} base image`, async () => {
        const context = join(entry, "context");
        await mkdir(context);
        await writeFile(join(context, "Dockerfile"), dockerfile.join("\n"));
        await fillContext(context);
        await writeFile(join(entry, "reference"), await this.#build(name, ["--layers=false", context]));
        await rm(context, { recursive: true });
      }),
    );
    return readFile(join(dir, "reference"), "utf8");
  }

  async #build(name: string, args: readonly string[]): Promise<string> {
    // buildah's default limits are above the hard limits of many sandboxes.
    const limits = ["--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096"];
    await mkdir(layersDir, { recursive: true });
    const flags = ["--layers", `--blob-cache=${layersDir}`, "--pull=never", "--network=host", ...limits];
    const output = await run(this.#buildah("build", ...flags, ...args));
    const imageId = output.slice(output.lastIndexOf("\n") + 1);
    const image = imageReference(name, imageId);
    await run(this.#buildah("tag", imageId, image));
    return image;
  }

  #buildah(...args: string[]): Command {
    const script = join(import.meta.dirname, "buildah.sh");
    return ["unshare", "--mount", "bash", script, this.#tools.conda, this.#tools.unpacked, storeDir, ...args];
  }
}

/** Flags that give npm in a build this machine's registry, certificates and download cache. */
async function npmFlags(): Promise<string[]> {
  const setting = (key: string): Promise<string> => run(["npm", "config", "get", key], { cwd: projectDir });
  const [registry, downloads] = await Promise.all([setting("registry"), setting("cache")]);
  const extraCertificates = process.env.NODE_EXTRA_CA_CERTS ? await readFile(process.env.NODE_EXTRA_CA_CERTS) : "";
  const certificates = [...rootCertificates, extraCertificates].join("\n");
  const npmrc = [`registry=${registry}`, "cafile=/root/ca.pem", "cache=/var/cache/npm", "prefer-offline=true"];
  const home = await cachedDir("build-home", [npmrc, certificates], async (dir) => {
    await writeFile(join(dir, ".npmrc"), npmrc.join("\n"));
    await writeFile(join(dir, "ca.pem"), certificates);
  });
  await mkdir(downloads, { recursive: true });
  return [`--volume=${home}:/root`, `--volume=${downloads}:/var/cache/npm`];
}
