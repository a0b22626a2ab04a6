import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import type { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { ExplainedError, messageOf, PermanentError, TransientError } from "../../base/errors.ts";
import type { GitRequest, GitSnapshot, GitSource } from "../../providers/workspace/git-source.ts";
import type { SetupResults } from "../../providers/workspace/setup-result.ts";
import { failureSchema, preparedSchema, preSharedKey, setupsPath, snapshotsPath, tlsOptions } from "./protocol.ts";

export class SourceCacheClient implements GitSource, SetupResults {
  readonly #url: string;
  readonly #agent: Agent;
  readonly #connectTimeoutMs: number;

  /** `url` is the cache's address, such as `https://source-cache.envop-system:8443`. */
  constructor({ url, key, connectTimeoutMs = 10_000 }: { url: string; key: string; connectTimeoutMs?: number }) {
    const psk = preSharedKey(key);
    this.#url = url;
    this.#connectTimeoutMs = connectTimeoutMs;
    this.#agent = new Agent({
      ...tlsOptions,
      pskCallback: () => ({ identity: "operator", psk }),
      // There is no certificate: the shared key proves who the server is.
      checkServerIdentity: () => undefined,
      keepAlive: true,
      maxCachedSessions: 0,
    });
  }

  async prepare(gitRequest: GitRequest, signal: AbortSignal): Promise<GitSnapshot> {
    const { id, ...prepared } = await this.#explained(signal, async () =>
      preparedSchema.parse(await json(await this.#send("POST", snapshotsPath, signal, JSON.stringify(gitRequest)))),
    );
    return {
      ...prepared,
      open: (openSignal) => this.#explained(openSignal, () => this.#send("GET", `${snapshotsPath}/${id}`, openSignal)),
    };
  }

  openSetupResult(key: string, signal: AbortSignal): Promise<Readable | undefined> {
    return this.#explained(signal, async () => {
      const response = await this.#send("GET", `${setupsPath}/${key}`, signal);
      return response.statusCode === 404 ? void response.resume() : response;
    });
  }

  async storeSetupResult(key: string, archive: Readable, signal: AbortSignal): Promise<void> {
    (await this.#explained(signal, () => this.#send("PUT", `${setupsPath}/${key}`, signal, archive))).resume();
  }

  close(): void {
    this.#agent.destroy();
  }

  async #send(method: string, path: string, signal: AbortSignal, body?: string | Readable): Promise<IncomingMessage> {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const outgoing = request(new URL(path, this.#url), { agent: this.#agent, method, signal }, resolve);
      outgoing.on("error", reject).once("socket", (socket) => {
        if (outgoing.reusedSocket) return;
        const timer = setTimeout(() => outgoing.destroy(new Error("connecting timed out")), this.#connectTimeoutMs);
        socket.once("close", () => clearTimeout(timer));
        socket.once("secureConnect", () => {
          clearTimeout(timer);
          // A long fetch is silent, so only TCP can tell that the cache's node has died.
          socket.setKeepAlive(true, 10_000);
        });
      });
      if (typeof body === "object") body.pipe(outgoing);
      else outgoing.end(body);
    });
    if (response.statusCode === 200 || response.statusCode === 404) return response;
    const { permanent, reason, message } = failureSchema.parse(await json(response));
    throw new (permanent ? PermanentError : TransientError)(reason, message);
  }

  async #explained<T>(signal: AbortSignal, call: () => Promise<T>): Promise<T> {
    try {
      return await call();
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof ExplainedError) throw error;
      throw new TransientError(
        "SourceCacheUnavailable",
        `The source cache at ${this.#url} does not answer (${messageOf(error).trim()}); check its pod in the operator's namespace`,
        { cause: error },
      );
    }
  }
}
