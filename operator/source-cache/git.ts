import { copyFile, link, mkdir, readdir } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { dirname, join, relative } from "node:path";
import { PermanentError } from "../../base/errors.ts";
import { Limiter } from "../../base/limiter.ts";
import { gist } from "./failures.ts";
import { ProcessFailed, runProcess, type ProcessOptions } from "./process.ts";

export type ObjectFormat = "sha1" | "sha256";
export type GitOptions = Pick<ProcessOptions, "env" | "input" | "records" | "silenceMs">;

export function objectFormatOf(objectId: string): ObjectFormat {
  return objectId.length === 64 ? "sha256" : "sha1";
}

/** Runs git cut off from the machine's own configuration, and from the network unless `env` allows a protocol. */
export function runGit(args: string[], options: ProcessOptions): Promise<string> {
  const settings = [
    "gc.auto=0",
    "maintenance.auto=false",
    "core.fsync=none",
    // Packs stay packs, which can be linked and sent with their indexes.
    "fetch.unpackLimit=1",
    "repack.writeBitmaps=false",
    // These three bound git's own memory.
    "core.bigFileThreshold=32m",
    "pack.windowMemory=64m",
    `pack.threads=${Math.min(4, availableParallelism())}`,
  ];
  const env = {
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_CONFIG_GLOBAL: "/dev/null",
    GIT_ALLOW_PROTOCOL: "none",
    GIT_TERMINAL_PROMPT: "0",
    GIT_NO_REPLACE_OBJECTS: "1",
    GIT_DEFAULT_REF_FORMAT: "files",
    GIT_CEILING_DIRECTORIES: dirname(options.cwd),
    ...options.env,
  };
  return runProcess("git", [...settings.flatMap((setting) => ["-c", setting]), ...args], { ...options, env });
}

export class LocalGit {
  readonly #limiter = new Limiter(8);

  open(directory: string, signal: AbortSignal): BareRepository {
    return new BareRepository(directory, signal, this.#limiter);
  }

  /** Makes a repository in an empty directory. */
  async create(directory: string, format: ObjectFormat, signal: AbortSignal): Promise<BareRepository> {
    const repository = this.open(directory, signal);
    await repository.git(["init", "--quiet", "--bare", "--template=", `--object-format=${format}`]);
    return repository;
  }

  /** Makes a repository that shares the objects of `source` through hard links. Git never changes a pack in place. */
  async derive(directory: string, source: string, format: ObjectFormat, signal: AbortSignal): Promise<BareRepository> {
    const repository = await this.create(directory, format, signal);
    for (const path of await contentFiles(source)) {
      await mkdir(dirname(join(directory, path)), { recursive: true });
      await (path.startsWith("objects/") ? link : copyFile)(join(source, path), join(directory, path));
    }
    return repository;
  }
}

/** A repository on the cache's disk, for as long as `signal` lasts. */
export class BareRepository {
  readonly directory: string;
  readonly signal: AbortSignal;
  readonly #limiter: Limiter;

  constructor(directory: string, signal: AbortSignal, limiter: Limiter) {
    this.directory = directory;
    this.signal = signal;
    this.#limiter = limiter;
  }

  async git(args: string[], options: GitOptions = {}): Promise<string> {
    const { directory: cwd, signal } = this;
    try {
      return await this.#limiter.run("", signal, () => runGit(args, { ...options, cwd, signal }));
    } catch (error) {
      if (!(error instanceof ProcessFailed) || isOurFault(error)) throw error;
      throw new PermanentError(
        "GitFailed",
        `Git cannot read the repository (${gist(error.stderr)}); check it with \`git fsck\``,
      );
    }
  }

  async lines(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.git(args, options)).split("\n").filter(Boolean);
  }

  /** The id of the object that `name` stands for, if the repository has one. */
  async find(name: string): Promise<string | undefined> {
    const answer = await this.git(["cat-file", "--batch-check=%(objectname)"], { input: `${name}\n` });
    return /^[\da-f]+$/.exec(answer.trim())?.[0];
  }

  /** Removes every object that neither HEAD nor a ref reaches, except from `keptPacks`. */
  async dropUnreachable(keptPacks: string[] = []): Promise<void> {
    await this.git(["repack", "-a", "-d", "-n", "--quiet", ...keptPacks.map((name) => `--keep-pack=${name}`)]);
    // Only the dumb HTTP protocol leaves loose objects.
    if (!(await this.git(["count-objects"])).startsWith("0 ")) await this.git(["prune"]);
  }
}

/** Whether the cache's own disk or memory is to blame, and not the repository. */
export function isOurFault(error: ProcessFailed): boolean {
  const local = error.stderr.replace(/^remote: .*/gm, "");
  return (
    isDiskFull(local) || /out of memory|died of signal 9/i.test(local) || (error.exitCode === null && !error.stalled)
  );
}

export function isDiskFull(message: string): boolean {
  return /no space left on device|disk quota exceeded|out of diskspace/i.test(message);
}

/** The files that hold a repository's objects and refs, relative to it. */
export async function contentFiles(directory: string): Promise<string[]> {
  const content = /^(packed-refs|shallow|objects\/pack\/pack-\w+\.(pack|idx|rev)|objects\/[\da-f]{2}\/[\da-f]+)$/;
  return (await filesUnder(directory)).filter((path) => content.test(path));
}

export async function filesUnder(directory: string): Promise<string[]> {
  const entries = await readdir(directory, { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => relative(directory, join(entry.parentPath, entry.name)));
}
