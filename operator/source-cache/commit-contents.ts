import { link, mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { PermanentError } from "../../base/errors.ts";
import { repositorySetup } from "../../providers/workspace/git-source.ts";
import { forDays, type DiskStore, type Stored } from "./disk-store.ts";
import type { BareRepository, LocalGit } from "./git.ts";
import { commitOf } from "./histories.ts";
import { LfsDownload } from "./lfs-download.ts";
import { readLfsNeeds, type LfsNeeds } from "./lfs-pointers.ts";
import { readSubmodules, type Submodule } from "./submodules.ts";
import { digestOf, type Upstream } from "./upstream.ts";

export interface ContentsRequest {
  upstream: Upstream;
  history: Stored;
  id: string;
  submodules: boolean;
  lfs: boolean;
}

export interface Contents {
  commit: string;
  mayHaveSetup: boolean;
  submodules: Submodule[];
  /** Laid out as `.git/lfs/objects` is. */
  lfsObjects?: Stored;
}

interface Survey extends Omit<Contents, "lfsObjects"> {
  /** Of the file lfs.json, which can be too large to keep in memory. */
  lfsDigest?: string;
}

/** How many earlier sets of LFS objects are searched before a download. */
const reusedSets = 8;
const maxPaths = 2_000_000;

/** Finds what a commit needs beside its history. */
export class CommitContents {
  readonly #store: DiskStore;
  readonly #git: LocalGit;

  constructor(store: DiskStore, git: LocalGit) {
    this.#store = store;
    this.#git = git;
  }

  async obtain(request: ContentsRequest, signal: AbortSignal): Promise<Contents> {
    const { upstream, id } = request;
    const subject = upstream.url.text;
    const key = `survey ${upstream.id} ${id} ${request.submodules} ${request.lfs}`;
    const survey = await this.#store.obtain(
      { key, subject, build: (...args) => this.#survey(request, ...args) },
      signal,
    );
    const { lfsDigest, ...found } = survey.value;
    if (lfsDigest === undefined) return found;
    const build = (directory: string, shared: AbortSignal): Promise<void> =>
      this.#gatherLfs(upstream, survey, directory, shared);
    const lfsObjects = await this.#store.obtain(
      { key: `lfs ${upstream.id} ${lfsDigest}`, subject, keepMs: forDays, build },
      signal,
    );
    return { ...found, lfsObjects };
  }

  async #survey(request: ContentsRequest, directory: string, signal: AbortSignal): Promise<Survey> {
    this.#store.hold(request.history, signal);
    const repository = this.#git.open(request.history.directory, signal);
    const commit = await commitOf(repository, request.id);
    const { mayHaveSetup } = await walkTree(repository, commit, request.upstream);
    const submodules = request.submodules ? await readSubmodules(repository, commit) : [];
    const needs = request.lfs ? await readLfsNeeds(repository, commit, directory) : undefined;
    if (!needs?.pointers.length) return { commit, mayHaveSetup, submodules };
    const text = JSON.stringify(needs);
    await writeFile(join(directory, "lfs.json"), text);
    return { commit, mayHaveSetup, submodules, lfsDigest: digestOf([text]) };
  }

  async #gatherLfs(upstream: Upstream, survey: Stored, directory: string, signal: AbortSignal): Promise<void> {
    this.#store.hold(survey, signal);
    const { pointers, url } = JSON.parse(await readFile(join(survey.directory, "lfs.json"), "utf8")) as LfsNeeds;
    const earlier = this.#store.newest(`lfs ${upstream.id} `);
    const missing = [];
    for (const pointer of pointers) {
      signal.throwIfAborted();
      await mkdir(dirname(objectPath(directory, pointer.oid)), { recursive: true });
      if (!(await linkFromAny(earlier.slice(0, reusedSets), pointer.oid, directory))) missing.push(pointer);
    }
    await new LfsDownload(upstream, url, signal).run(missing, (oid) => objectPath(directory, oid));
    for (const set of earlier.slice(reusedSets - 1)) this.#store.supersede(set);
  }
}

/** A few small trees that repeat each other can stand for billions of paths, and git would hold them all in memory. */
async function walkTree(
  repository: BareRepository,
  commit: string,
  upstream: Upstream,
): Promise<{ mayHaveSetup: boolean }> {
  let paths = 0;
  let mayHaveSetup = false;
  const each = (path: string): void => {
    // The script's folder may be a link or a submodule.
    mayHaveSetup ||= path === dirname(repositorySetup);
    if (++paths <= maxPaths) return;
    throw new PermanentError(
      "RepositoryTooLarge",
      `${commit} of ${upstream.url.text} has more than ${maxPaths} paths; use a smaller repository`,
    );
  };
  await repository.git(["ls-tree", "-r", "-t", "-z", "--name-only", commit], { records: { separator: "\0", each } });
  return { mayHaveSetup };
}

function objectPath(directory: string, oid: string): string {
  return join(directory, oid.slice(0, 2), oid.slice(2, 4), oid);
}

async function linkFromAny(sets: Stored[], oid: string, directory: string): Promise<boolean> {
  for (const set of sets) {
    try {
      await link(objectPath(set.directory, oid), objectPath(directory, oid));
      return true;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    }
  }
  return false;
}
