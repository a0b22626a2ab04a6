import { createHash } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getCACertificates } from "node:tls";
import { ExplainedError, PermanentError } from "../../base/errors.ts";
import { Limiter } from "../../base/limiter.ts";
import { bracketed, shellQuote } from "../../base/text.ts";
import { filesFor, type GitCredentials } from "../../providers/workspace/git-credentials.ts";
import { explainGitOutput } from "./failures.ts";
import { isHttp, onOrigin, parseGitUrl, type GitUrl } from "./git-url.ts";
import { isOurFault, runGit, type BareRepository, type GitOptions } from "./git.ts";
import { GuardedProxy } from "./guarded-proxy.ts";
import type { HostGuard } from "./host-guard.ts";
import { ProcessFailed, runProcess } from "./process.ts";

/** What all connections to git servers have in common. */
export class Network {
  readonly guard: HostGuard;
  /** How long a server may send nothing. */
  readonly stallMs: number;
  // Together these stay within the ten logins at once that sshd allows by default.
  readonly queries = new Limiter(48, 6);
  readonly transfers = new Limiter(12, 4);

  constructor(guard: HostGuard, stallMs: number) {
    this.guard = guard;
    this.stallMs = stallMs;
  }
}

/** How one git command reaches upstream: the URL to give it, and its environment. */
interface Route {
  url: string;
  env: Record<string, string>;
}

/** A repository on a git server, and the credentials that may be shown to it. */
export class Upstream {
  readonly url: GitUrl;
  readonly credentials: GitCredentials;
  readonly network: Network;
  /** Part of every cache key, so that what one Secret could read is never served for another. */
  readonly id: string;
  /** All that the Secret holds, of which `credentials` is the part for this server. */
  readonly #secret: GitCredentials;

  constructor(url: GitUrl, secret: GitCredentials, network: Network) {
    const sameOrigin = isHttp(url) && URL.parse(url.text)?.origin === secret.http?.origin;
    this.url = url;
    this.network = network;
    this.#secret = secret;
    this.credentials = {
      http: sameOrigin ? secret.http : undefined,
      ssh: url.protocol === "ssh" ? secret.ssh : undefined,
      certificateAuthority: secret.certificateAuthority,
    };
    this.id = digestOf([url.text, JSON.stringify(this.credentials)]);
  }

  /** A server that this repository names: a submodule's, or the one with its LFS objects. */
  related(text: string): Upstream {
    let url = parseGitUrl(text);
    if (url.protocol === "ssh" && !this.#secret.ssh && isHttp(this.url) && url.host === this.url.host) {
      url = parseGitUrl(onOrigin(url, new URL(this.url.text).origin));
    }
    return new Upstream(url, this.#secret, this.network);
  }

  /** The public authorities and the Secret's, when it has one: LFS objects and submodules may be on any server. */
  trustedAuthorities(): string[] | undefined {
    const { certificateAuthority } = this.credentials;
    return certificateAuthority === undefined ? undefined : [...getCACertificates(), certificateAuthority];
  }

  listRefs(each: (line: string) => void, signal: AbortSignal): Promise<void> {
    const options = { records: { separator: "\n", each }, silenceMs: this.network.stallMs };
    return this.#git(this.network.queries, signal, undefined, (url) => ["ls-remote", "--symref", "--", url], options);
  }

  fetch(into: BareRepository, flags: string[], refspecs: string[]): Promise<void> {
    const command = ["fetch", "--progress", "--no-write-fetch-head", "--no-recurse-submodules", "--update-shallow"];
    return this.#transfer(into.directory, into.signal, (url) => [...command, ...flags, "--", url, ...refspecs]);
  }

  cloneBare(directory: string, signal: AbortSignal): Promise<void> {
    return this.#transfer(directory, signal, (url) => ["clone", "--progress", "--bare", "--template=", "--", url, "."]);
  }

  /** Runs a command on an SSH server, and returns what it printed, or nothing if it has no such command. */
  overSsh(command: string, signal: AbortSignal): Promise<string> {
    const { user, host } = this.url;
    return this.#connected(this.network.queries, signal, async (directory) => {
      const args = [...(await this.#sshOptions(directory, signal)), "--", user ? `${user}@${host}` : host, command];
      return runProcess("ssh", args, { cwd: directory, signal, silenceMs: this.network.stallMs }).catch(
        (error: unknown) => {
          if (error instanceof ProcessFailed && (error.exitCode === 127 || /: .*not found$/m.test(error.stderr)))
            return "";
          throw error;
        },
      );
    });
  }

  #transfer(cwd: string, signal: AbortSignal, args: (url: string) => string[]): Promise<void> {
    // Git is silent while it checks a large pack. Curl and ssh notice a dead peer sooner.
    return this.#git(this.network.transfers, signal, cwd, args, { silenceMs: 5 * this.network.stallMs });
  }

  #git(
    limiter: Limiter,
    signal: AbortSignal,
    cwd: string | undefined,
    args: (url: string) => string[],
    options: GitOptions,
  ): Promise<void> {
    return this.#connected(limiter, signal, async (directory) => {
      const run = async ({ url, env }: Route): Promise<void> => {
        const config = { GIT_CONFIG_GLOBAL: join(directory, "gitconfig") };
        await runGit(args(url), { ...options, cwd: cwd ?? directory, signal, env: { ...config, ...env } });
      };
      if (isHttp(this.url)) return this.#throughProxy(directory, run);
      return run(this.url.protocol === "ssh" ? await this.#sshRoute(directory, signal) : await this.#daemonRoute());
    });
  }

  /** Runs `work` with the credentials in a directory that lasts no longer than it does. */
  #connected<T>(limiter: Limiter, signal: AbortSignal, work: (directory: string) => Promise<T>): Promise<T> {
    return limiter.run(`${this.url.host}:${this.url.port}`, signal, async () => {
      const directory = await mkdtemp(join(tmpdir(), "git-credentials-"));
      try {
        for (const [name, content] of Object.entries(filesFor(this.credentials, this.url.text, directory))) {
          await writeFile(join(directory, name), content, { mode: 0o600 });
        }
        return await work(directory);
      } catch (error) {
        if (!(error instanceof ProcessFailed) || isOurFault(error)) throw error;
        throw explainGitOutput(this.url, this.credentials, error.stderr);
      } finally {
        await rm(directory, { recursive: true, force: true });
      }
    });
  }

  async #throughProxy(directory: string, run: (route: Route) => Promise<void>): Promise<void> {
    const proxy = new GuardedProxy(this.network.guard, this.credentials.http?.origin);
    try {
      const env: Record<string, string> = {
        GIT_ALLOW_PROTOCOL: "http:https",
        all_proxy: await proxy.listen(),
        GIT_HTTP_LOW_SPEED_LIMIT: "1",
        GIT_HTTP_LOW_SPEED_TIME: String(Math.ceil(this.network.stallMs / 1000)),
      };
      const authorities = this.trustedAuthorities();
      if (authorities) {
        env["GIT_SSL_CAINFO"] = join(directory, "authorities.crt");
        await writeFile(env["GIT_SSL_CAINFO"], authorities.join("\n"));
      }
      await run({ url: this.url.text, env });
    } catch (error) {
      throw error instanceof ProcessFailed && proxy.failure instanceof ExplainedError ? proxy.failure : error;
    } finally {
      proxy.close();
    }
  }

  async #daemonRoute(): Promise<Route> {
    const { host, port, path } = this.url;
    const [address] = (await this.network.guard.check(host)).addresses;
    const env = { GIT_ALLOW_PROTOCOL: "git", GIT_OVERRIDE_VIRTUAL_HOST: `${bracketed(host)}:${port}` };
    return { url: `git://${bracketed(address)}:${port}${path}`, env };
  }

  async #sshRoute(directory: string, signal: AbortSignal): Promise<Route> {
    const command = ["ssh", ...(await this.#sshOptions(directory, signal))].map(shellQuote).join(" ");
    return { url: this.url.text, env: { GIT_ALLOW_PROTOCOL: "ssh", GIT_SSH_COMMAND: command, GIT_SSH_VARIANT: "ssh" } };
  }

  async #sshOptions(directory: string, signal: AbortSignal): Promise<string[]> {
    const { host, port, text } = this.url;
    const [address] = (await this.network.guard.check(host)).addresses;
    if (!this.credentials.ssh) {
      throw new PermanentError(
        "GitAuthenticationFailed",
        `${text} needs an SSH key; name a Secret with identity and known_hosts in spec.source.git.secretName, or use an https URL`,
      );
    }
    // Ssh looks for "[host]:port" and then for the bare name, but it does neither for an alias.
    const withPort = `[${host}]:${port}`;
    const search = (): Promise<string> =>
      runProcess("ssh-keygen", ["-F", withPort, "-f", "known_hosts"], { cwd: directory, signal });
    const alias = port !== 22 && (await search().catch(() => "")) ? withPort : host;
    const options = [
      `HostName=${address}`,
      `Port=${port}`,
      `HostKeyAlias=${alias}`,
      "ConnectTimeout=15",
      "ServerAliveInterval=20",
    ];
    return ["-F", join(directory, "ssh_config"), ...options.flatMap((option) => ["-o", option])];
  }
}

export function digestOf(lines: Iterable<string>): string {
  const hash = createHash("sha256");
  for (const line of lines) hash.update(`${line}\n`);
  return hash.digest("hex");
}
