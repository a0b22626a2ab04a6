import { randomUUID } from "node:crypto";
import { copyFile, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ExplainedError, TransientError } from "../../base/errors.ts";
import { SharedWork } from "../../base/shared-work.ts";
import { forDays, type DiskStore, type Stored } from "./disk-store.ts";
import { objectFormatOf, type BareRepository, type LocalGit, type ObjectFormat } from "./git.ts";
import { refsDigest, type Listing } from "./listings.ts";
import type { Upstream } from "./upstream.ts";

interface MirrorState {
  /** Of its branches and tags, comparable with a listing's. */
  digest: string;
  format: ObjectFormat;
  startedAt: number;
  /** The packs from the first fetch or the last full repack. The file `base-tips` lists what they were made from. */
  basePacks: string[];
}

export type Mirror = Stored<MirrorState>;

const refspecs = ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"];
const maxPacks = 16;

/**
 * Keeps each upstream's branches and tags, named as a clone names them, and no other objects. An update makes a new
 * directory that links to the packs of the last, so readers need no lock and a failed fetch leaves nothing behind.
 */
export class Mirrors {
  readonly #store: DiskStore;
  readonly #git: LocalGit;
  readonly #updates = new SharedWork<Mirror>();

  constructor(store: DiskStore, git: LocalGit) {
    this.#store = store;
    this.#git = git;
  }

  /** A mirror that is at least as new as `listing`. */
  async current(upstream: Upstream, listing: Listing, signal: AbortSignal): Promise<Mirror> {
    for (;;) {
      const mirror = this.#latest(upstream, signal);
      if (mirror && (mirror.value.digest === listing.digest || mirror.value.startedAt > listing.startedAt))
        return mirror;
      await this.#updates.join(upstream.id, (shared) => this.#update(upstream, listing, shared), signal);
    }
  }

  async commitsStartingWith(
    upstream: Upstream,
    listing: Listing,
    prefix: string,
    signal: AbortSignal,
  ): Promise<string[]> {
    const mirror = await this.current(upstream, listing, signal);
    const build = async (_: string, shared: AbortSignal): Promise<string[]> => {
      const repository = this.#git.open(mirror.directory, shared);
      const input = await repository.git(["rev-parse", `--disambiguate=${prefix}`]);
      const objects = await repository.lines(["cat-file", "--batch-check=%(objecttype) %(objectname)"], { input });
      return objects.flatMap((line) => /^commit (.+)/.exec(line)?.[1] ?? []);
    };
    return (
      await this.#store.obtain({ key: `prefix ${mirror.key} ${prefix}`, subject: upstream.url.text, build }, signal)
    ).value;
  }

  #latest(upstream: Upstream, signal: AbortSignal): Mirror | undefined {
    const [mirror] = this.#store.newest(`mirror ${upstream.id} `);
    return mirror && this.#store.hold(mirror, signal) ? (mirror as Mirror) : undefined;
  }

  async #update(upstream: Upstream, listing: Listing, signal: AbortSignal): Promise<Mirror> {
    const previous = this.#latest(upstream, signal);
    const format = objectFormatOf(listing.refs.values().next().value ?? "");
    const reusable = previous?.value.format === format ? previous : undefined;
    const build = async (directory: string, shared: AbortSignal): Promise<MirrorState> => {
      const startedAt = performance.now();
      const repository = await (reusable
        ? this.#git.derive(directory, reusable.directory, format, shared)
        : this.#git.create(directory, format, shared));
      await upstream.fetch(repository, ["--prune", "--no-tags"], refspecs);
      await repository.git(["pack-refs", "--all"]);
      // Upstream may have moved on since the listing.
      const refs = await upstreamRefs(repository);
      await writeFile(
        join(directory, "tips"),
        [...new Set(refs.values())].map((id) => `${id}\n`),
      );
      return { digest: refsDigest(refs), startedAt, format, basePacks: await tidy(repository, reusable) };
    };
    const key = `mirror ${upstream.id} ${randomUUID()}`;
    const subject = upstream.url.text;
    try {
      const mirror = await this.#store.obtain({ key, subject, keepMs: forDays, build }, signal);
      if (previous) this.#store.supersede(previous);
      return mirror;
    } catch (error) {
      const lackedRoom =
        error instanceof ExplainedError && ["RepositoryTooLarge", "SourceCacheFull"].includes(error.reason);
      if (!previous || !lackedRoom) throw error;
      // A repack needs room for two copies, where a fresh fetch needs room for one.
      this.#store.supersede(previous);
      throw new TransientError(
        "SourceCacheFull",
        `The source cache has no room to update ${subject}, and will fetch it afresh`,
      );
    }
  }
}

async function upstreamRefs(repository: BareRepository): Promise<Map<string, string>> {
  const refs = new Map<string, string>();
  const each = (line: string): void => {
    const [name = "", id = ""] = line.split(" ");
    refs.set(name.replace(/^refs\/remotes\/origin\//, "refs/heads/"), id);
  };
  await repository.git(["for-each-ref", "--format=%(refname) %(objectname)"], { records: { separator: "\n", each } });
  return refs;
}

/**
 * Drops objects that upstream no longer reaches, and merges packs that have piled up. Deleted branches are mostly
 * young, so the base packs, which hold nearly everything, can mostly stay. Returns the base packs.
 */
async function tidy(repository: BareRepository, previous: Mirror | undefined): Promise<string[]> {
  const packs = async (): Promise<string[]> =>
    (await readdir(join(repository.directory, "objects/pack"))).filter((name) => name.endsWith(".pack"));
  const baseTips = join(repository.directory, "base-tips");
  if (previous && !(await lostAny(repository, join(previous.directory, "base-tips")))) {
    const { basePacks } = previous.value;
    if ((await packs()).length > maxPacks || (await lostAny(repository, join(previous.directory, "tips")))) {
      await repository.dropUnreachable(basePacks);
    }
    await copyFile(join(previous.directory, "base-tips"), baseTips);
    return basePacks;
  }
  if (previous) await repository.dropUnreachable();
  await copyFile(join(repository.directory, "tips"), baseTips);
  return packs();
}

async function lostAny(repository: BareRepository, tipsFile: string): Promise<boolean> {
  const input = await readFile(tipsFile, "utf8");
  const args = ["rev-list", "--objects", "--max-count=1", "--count", "--stdin", "--not", "--all"];
  return Number(await repository.git(args, { input })) > 0;
}
