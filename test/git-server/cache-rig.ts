import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { pino } from "pino";
import { SourceCacheClient } from "../../operator/source-cache/client.ts";
import { HostGuard } from "../../operator/source-cache/host-guard.ts";
import { createCacheServer } from "../../operator/source-cache/server.ts";
import { SourceCache, type SourceCacheOptions } from "../../operator/source-cache/source-cache.ts";
import type { GitRequest, GitSnapshot } from "../../providers/workspace/git-source.ts";
import { patienceMs } from "../eventually.ts";
import { Repository } from "./repository.ts";
import { startGitServers, type GitServers } from "./servers.ts";
import { WorkingCopy } from "./working-copy.ts";

export type Request = Partial<GitRequest> & { url: string };

export interface RunningCache {
  cache: SourceCache;
  url: string;
  key: string;
  directory: string;
  log: string[];
  prepare(request: Request, signal?: AbortSignal): Promise<GitSnapshot>;
  stop(): Promise<void>;
}

/** A name that the rig's guard resolves to a loopback address that it forbids. */
export const forbiddenHost = "forbidden.test";

const checkoutScript = `set -eu
need() { for tool; do command -v "$tool" >/dev/null || fail MissingTool "$tool"; done; }
fail() { echo "$*" >&2; exit 1; }
${readFileSync(new URL("../../providers/workspace/scripts/checkout.sh", import.meta.url), "utf8")}
tar -xf -
check_out "$@"
`;

/** Real git servers, the real cache and its client, and the real checkout script, all on loopback. */
export class CacheRig {
  readonly directory = mkdtempSync(join(tmpdir(), "source-cache-test-"));
  readonly root = join(this.directory, "repositories");
  /** The environment of a machine that has git-lfs but has not set it up. */
  readonly env = {
    PATH: process.env["PATH"],
    HOME: this.directory,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_TERMINAL_PROMPT: "0",
  };
  servers!: GitServers;
  main!: RunningCache;
  readonly #caches: RunningCache[] = [];
  #names = 0;

  async start(): Promise<void> {
    writeFileSync(join(this.directory, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
    this.servers = await startGitServers({
      root: this.root,
      state: join(this.directory, "state"),
      names: ["127.0.0.1", "git.test"],
    });
    this.main = await this.startCache();
  }

  async stop(): Promise<void> {
    await Promise.all(this.#caches.map((cache) => cache.stop()));
    this.servers.close();
    rmSync(this.directory, { recursive: true, force: true });
  }

  async startCache(options: Partial<SourceCacheOptions> = {}): Promise<RunningCache> {
    const lines: string[] = [];
    const log = pino({ level: "debug" }, { write: (line) => void lines.push(line) });
    const directory = this.scratch();
    const guard = new HostGuard({
      allowedHosts: [],
      isForbidden: (address) => address !== "127.0.0.1",
      resolve: async (host) =>
        ({ "git.test": ["127.0.0.1"], [forbiddenHost]: ["127.0.0.2"], localhost: ["127.0.0.2"] })[host] ?? [],
    });
    const cache = await SourceCache.start({ directory, maxBytes: 2 ** 30, guard, log, ...options });
    const key = "a key for tests";
    const server = createCacheServer(cache, key, log);
    await once(server.listen(0, "127.0.0.1"), "listening");
    const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const client = new SourceCacheClient({ url, key, connectTimeoutMs: patienceMs });
    const running: RunningCache = {
      cache,
      url,
      key,
      directory,
      log: lines,
      prepare: (request, signal = new AbortController().signal) =>
        client.prepare({ submodules: true, lfs: true, sealHistory: false, ...request }, signal),
      async stop() {
        server.close().closeAllConnections();
        client.close();
        await cache.stop();
      },
    };
    this.#caches.push(running);
    return running;
  }

  scratch(prefix = "scratch-"): string {
    return mkdtempSync(join(this.directory, prefix));
  }

  /** A new repository. `name` is its path under the root, and `url` reaches it over HTTP. */
  repository(
    options: { private?: boolean; defaultBranch?: string; objectFormat?: string } = {},
  ): Repository & { name: string; url: string } {
    const name = `${options.private ? "private" : "public"}/repository-${++this.#names}.git`;
    return Object.assign(new Repository(join(this.root, name), options), {
      name,
      url: `${this.servers.urls.http}/${name}`,
    });
  }

  async provision(request: Request, cache = this.main): Promise<WorkingCopy & { snapshot: GitSnapshot }> {
    const snapshot = await cache.prepare(request);
    const copy = await this.unpack(await snapshot.open(new AbortController().signal), snapshot.checkoutArguments);
    return Object.assign(copy, { snapshot });
  }

  /** Does what a machine does with a snapshot. A failure carries `exitCode`. */
  async unpack(archive: Readable, args: string[], env: NodeJS.ProcessEnv = this.env): Promise<WorkingCopy> {
    const staging = this.scratch();
    const child = spawn("sh", ["-c", checkoutScript, "sh", ...args], {
      cwd: staging,
      env,
      stdio: ["pipe", "ignore", "pipe"],
    });
    const [stderr, [exitCode]] = await Promise.all([
      text(child.stderr),
      once(child, "close"),
      pipeline(archive, child.stdin),
    ]);
    if (exitCode !== 0) throw Object.assign(new Error(stderr), { exitCode });
    const root = `${staging} it's moved`;
    renameSync(staging, root);
    return new WorkingCopy(root, this.env);
  }

  async plainClone(url: string, ...flags: string[]): Promise<WorkingCopy> {
    const copy = new WorkingCopy(this.scratch(), this.env);
    await copy.git("clone", "--recurse-submodules", ...flags, url, ".");
    return copy;
  }
}
