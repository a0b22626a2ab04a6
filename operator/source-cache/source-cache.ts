import { randomUUID } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { finished, pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import type { Logger } from "pino";
import { scoped } from "../../base/abort.ts";
import { TransientError } from "../../base/errors.ts";
import { readCredentials } from "../../providers/workspace/git-credentials.ts";
import type { GitRequest } from "../../providers/workspace/git-source.ts";
import { CommitContents } from "./commit-contents.ts";
import { briefly, DiskStore, forDays } from "./disk-store.ts";
import { parseGitUrl } from "./git-url.ts";
import { LocalGit } from "./git.ts";
import { Histories } from "./histories.ts";
import type { HostGuard } from "./host-guard.ts";
import { Listings } from "./listings.ts";
import { Mirrors } from "./mirrors.ts";
import type { Prepared } from "./protocol.ts";
import { checkoutArguments, snapshotMembers, type Clone } from "./snapshot-layout.ts";
import { SnapshotPlanner, type Suppliers } from "./snapshot-planner.ts";
import { tar } from "./tar.ts";
import { checkNames, Targets } from "./targets.ts";
import { Network, Upstream } from "./upstream.ts";

export interface SourceCacheOptions {
  directory: string;
  maxBytes: number;
  guard: HostGuard;
  log: Logger;
  /** How long a git server may send nothing. */
  stallMs?: number;
}

export class SourceCache {
  readonly #store: DiskStore;
  readonly #network: Network;
  readonly #suppliers: Suppliers;
  readonly #snapshots = new Map<string, { clones: Clone[]; preparedAt: number }>();
  readonly #expiry = setInterval(() => this.expire(Date.now()), 60_000).unref();

  /** Starts empty: what an earlier process left may be half written. */
  static async start(options: SourceCacheOptions): Promise<SourceCache> {
    const directory = resolve(options.directory, "entries");
    await rm(directory, { recursive: true, force: true });
    return new SourceCache({ ...options, directory });
  }

  private constructor({ directory, maxBytes, guard, log, stallMs = 60_000 }: SourceCacheOptions) {
    const store = new DiskStore(directory, maxBytes, log);
    const git = new LocalGit();
    const listings = new Listings();
    const mirrors = new Mirrors(store, git);
    this.#store = store;
    this.#network = new Network(guard, stallMs);
    this.#suppliers = {
      listings,
      targets: new Targets(listings, mirrors),
      histories: new Histories(store, git, mirrors),
      contents: new CommitContents(store, git),
    };
  }

  async prepare(request: GitRequest, signal: AbortSignal): Promise<Prepared> {
    const url = parseGitUrl(request.url);
    checkNames(request);
    const upstream = new Upstream(
      url,
      request.secret ? readCredentials(request.url, request.secret) : {},
      this.#network,
    );
    const { clones, ...facts } = await scoped(signal, (scope) =>
      new SnapshotPlanner(this.#suppliers, request, scope).plan(upstream),
    );
    const id = randomUUID();
    this.#snapshots.set(id, { clones, preparedAt: Date.now() });
    return { ...facts, id, checkoutArguments: checkoutArguments(clones) };
  }

  /** The snapshot as a tar archive. Its files stay on disk until `signal` aborts. */
  open(id: string, signal: AbortSignal): AsyncIterable<Buffer> {
    const clones = this.#snapshots.get(id)?.clones;
    const parts = clones?.flatMap(({ history, lfsObjects }) => [history, lfsObjects]);
    if (!clones || !parts?.every((part) => part === undefined || this.#store.hold(part, signal))) {
      throw new TransientError(
        "SourceCacheUnavailable",
        "The source cache no longer has the snapshot, so it must be fetched again",
      );
    }
    return tar(snapshotMembers(clones));
  }

  /** The first archive that arrives whole is kept. A byte costs more to send through an exec than to inflate. */
  async storeSetupResult(key: string, archive: Readable, signal: AbortSignal): Promise<void> {
    const build = (directory: string, shared: AbortSignal): Promise<void> =>
      pipeline(
        archive,
        createGzip({ level: 4, chunkSize: 2 ** 18 }),
        createWriteStream(join(directory, "result.tgz")),
        { signal: shared },
      );
    await this.#store.obtain(
      { key: `setup ${key}`, subject: "the result of setup", keepMs: forDays, share: 0.5, build },
      signal,
    );
    await finished(archive.resume(), { signal });
  }

  openSetupResult(key: string, signal: AbortSignal): Readable | undefined {
    const stored = this.#store.find(`setup ${key}`, signal);
    return stored && createReadStream(join(stored.directory, "result.tgz"), { highWaterMark: 2 ** 20 });
  }

  /** Forgets what has gone unused for too long. */
  expire(now: number): void {
    for (const [id, { preparedAt }] of this.#snapshots) if (now - preparedAt > briefly) this.#snapshots.delete(id);
    this.#store.expire(now);
  }

  /** Call it once every request's signal has aborted. */
  async stop(): Promise<void> {
    clearInterval(this.#expiry);
    await this.#store.settled();
  }
}
