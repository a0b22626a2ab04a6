import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import type { IncomingMessage } from "node:http";
import { pipeline } from "node:stream/promises";
import { z } from "zod";
import { messageOf } from "../../base/errors.ts";
import { Limiter } from "../../base/limiter.ts";
import { bracketed, shellQuote } from "../../base/text.ts";
import { authenticationFailed, unreachable } from "./failures.ts";
import { isHttp, onOrigin } from "./git-url.ts";
import { GuardedHttp, lfsFailed, type HttpRequest } from "./guarded-http.ts";
import type { LfsPointer } from "./lfs-pointers.ts";
import type { Upstream } from "./upstream.ts";

const actionSchema = z.object({ href: z.string(), header: z.record(z.string(), z.string()).nullish() });
const batchSchema = z.object({
  objects: z.array(
    z.object({
      oid: z.string(),
      authenticated: z.boolean().nullish(),
      actions: z.object({ download: actionSchema.nullish() }).nullish(),
      error: z.object({ code: z.number(), message: z.string().nullish() }).nullish(),
    }),
  ),
});
type Action = z.infer<typeof actionSchema>;

const mediaType = "application/vnd.git-lfs+json";
const batchSize = 100;
const maxAnswerBytes = 4 * 2 ** 20;

/** Speaks the LFS batch API itself, because git-lfs goes around a proxy for loopback addresses, and so around the guard. */
export class LfsDownload {
  readonly #server: Upstream;
  readonly #isEndpoint: boolean;
  readonly #signal: AbortSignal;
  readonly #http: GuardedHttp;

  /** `configuredUrl` is from .lfsconfig. */
  constructor(upstream: Upstream, configuredUrl: string | undefined, signal: AbortSignal) {
    this.#server = configuredUrl === undefined ? upstream : upstream.related(configuredUrl);
    this.#isEndpoint = configuredUrl !== undefined && /^https?:/.test(configuredUrl);
    this.#signal = signal;
    this.#http = new GuardedHttp(upstream.network, upstream.trustedAuthorities());
  }

  async run(pointers: LfsPointer[], pathOf: (oid: string) => string): Promise<void> {
    const { network, url } = this.#server;
    const parallel = new Limiter(8);
    try {
      for (let start = 0; start < pointers.length; start += batchSize) {
        const batch = pointers.slice(start, start + batchSize);
        // What an SSH server grants soon expires, so each batch asks anew.
        const endpoint = await this.#endpoint();
        await network.transfers.run(`${url.host}:${url.port}`, this.#signal, async () => {
          const downloads = await this.#locate(endpoint, batch);
          await Promise.all(
            downloads.map(([pointer, request]) =>
              parallel.run("", this.#signal, () => this.#save(request, pointer, pathOf(pointer.oid))),
            ),
          );
        });
      }
    } finally {
      this.#http.close();
    }
  }

  /** Follows git-lfs's docs/api/server-discovery.md. */
  async #endpoint(): Promise<Action> {
    const { url } = this.#server;
    if (this.#isEndpoint) return { href: url.text };
    const repository = isHttp(url) ? url.text : onOrigin(url, `https://${bracketed(url.host)}`);
    const guess = { href: `${repository.replace(/(\.git)?\/*$/, "")}.git/info/lfs` };
    if (url.protocol !== "ssh") return guess;
    // Some forges split the command at spaces and know no quoting.
    const path = /^[\w./~-]+$/.test(url.path) ? url.path : shellQuote(url.path);
    const answer = await this.#server.overSsh(`git-lfs-authenticate ${path} download`, this.#signal);
    const granted = actionSchema.partial().safeParse(parseJson(answer)).data;
    return { href: granted?.href ?? guess.href, header: granted?.header };
  }

  async #locate(endpoint: Action, pointers: LfsPointer[]): Promise<[LfsPointer, HttpRequest][]> {
    const request = {
      ...this.#requestFor({ ...endpoint, href: `${endpoint.href.replace(/\/$/, "")}/objects/batch` }, false),
      body: JSON.stringify({ operation: "download", transfers: ["basic"], objects: pointers }),
    };
    const response = await this.#send(request, { accept: mediaType, "content-type": mediaType });
    const chunks = await Array.fromAsync(bounded(response, maxAnswerBytes, request));
    const objects = batchSchema.safeParse(parseJson(Buffer.concat(chunks).toString())).data?.objects;
    if (!objects) throw lfsFailed(`${serverOf(request)} did not answer as an LFS server does`);
    return pointers.map((pointer) => {
      const { actions, authenticated, error } = objects.find(({ oid }) => oid === pointer.oid) ?? {};
      if (actions?.download) return [pointer, this.#requestFor(actions.download, authenticated ?? false)];
      const cause = error?.message ?? "no reason given";
      if (error && isPassing(error.code)) throw unreachable(serverOf(request), cause);
      throw lfsFailed(`${serverOf(request)} does not have the object ${pointer.oid} (${cause})`);
    });
  }

  async #save(request: HttpRequest, pointer: LfsPointer, path: string): Promise<void> {
    const response = await this.#send(request, {});
    const hash = createHash("sha256");
    async function* hashed(): AsyncGenerator<Buffer> {
      for await (const chunk of bounded(response, pointer.size, request)) {
        hash.update(chunk);
        yield chunk;
      }
    }
    await pipeline(hashed, createWriteStream(path));
    if (hash.digest("hex") !== pointer.oid)
      throw lfsFailed(`${serverOf(request)} sent the wrong content for ${pointer.oid}`);
  }

  #requestFor({ href, header }: Action, authenticated: boolean): HttpRequest {
    const { http } = this.#server.credentials;
    const headers = Object.fromEntries(
      Object.entries(header ?? {}).map(([name, value]) => [name.toLowerCase(), value]),
    );
    if (http && !authenticated && URL.parse(href)?.origin === http.origin)
      headers["authorization"] ??= http.authorization;
    return { url: href, headers };
  }

  async #send(request: HttpRequest, publicHeaders: Record<string, string>): Promise<IncomingMessage> {
    const response = await this.#http.send(request, publicHeaders, this.#signal);
    const status = response.statusCode ?? 0;
    if (status === 200) return response;
    response.destroy();
    if (isPassing(status)) throw unreachable(serverOf(request), `HTTP ${status}`);
    if (status === 401 || status === 403)
      throw authenticationFailed(serverOf(request), "authorization" in request.headers, `HTTP ${status}`);
    throw lfsFailed(`${serverOf(request)} answered HTTP ${status}`);
  }
}

async function* bounded(response: IncomingMessage, maxBytes: number, request: HttpRequest): AsyncGenerator<Buffer> {
  let bytes = 0;
  try {
    for await (const chunk of response as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      if (bytes > maxBytes) break;
      yield chunk;
    }
  } catch (error) {
    throw unreachable(serverOf(request), messageOf(error));
  }
  if (bytes > maxBytes) throw lfsFailed(`${serverOf(request)} sent more than the ${maxBytes} bytes expected`);
}

/** Leaves out the path and query, which may be signed. */
function serverOf(request: HttpRequest): string {
  return `the LFS server ${URL.parse(request.url)?.origin}`;
}

function isPassing(status: number): boolean {
  return status >= 500 || status === 429 || status === 408;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
