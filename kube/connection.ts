import type { IncomingMessage } from "node:http";
import http from "node:http";
import https from "node:https";
import { json, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { messageOf } from "../base/errors.ts";

const credentialsLifeMs = 10_000;
const requestTimeoutMs = 30_000;
const mostTries = 5;

export interface ApiStatus {
  message?: string;
  reason?: string;
  details?: { causes?: { reason?: string; message?: string }[] };
}

export class ApiError extends Error {
  readonly code: number;
  readonly status: ApiStatus;

  constructor(code: number, status: ApiStatus) {
    super(status.message ?? `the API server answered ${code}`);
    this.code = code;
    this.status = status;
  }

  static async from(response: IncomingMessage): Promise<ApiError> {
    const body = await text(response);
    const isJson = response.headers["content-type"]?.startsWith("application/json");
    return new ApiError(response.statusCode ?? 0, isJson ? JSON.parse(body) : { message: body.trim() || undefined });
  }

  get namespaceIsGone(): boolean {
    const terminating = this.status.details?.causes?.some(({ reason }) => reason === "NamespaceTerminating") ?? false;
    return terminating || (this.code === 404 && this.message.startsWith("namespaces "));
  }
}

export function isApiError(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

/** For `catch`: these answers become nothing, and any other error stays one. */
export function ignoring(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!isApiError(error, ...codes)) throw error;
  };
}

export function isNamespaceGone(error: unknown): boolean {
  return error instanceof ApiError && error.namespaceIsGone;
}

export interface ApiRequest {
  method: string;
  path: string;
  body?: unknown;
  contentType?: string;
  /** Sends it on connections that ordinary requests cannot fill, and gives up after this long. */
  urgentWithinMs?: number;
}

async function currentOptions(config: KubeConfig): Promise<https.RequestOptions> {
  const options: https.RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  // The library keeps its first agent for good, and an agent's certificates win over a request's.
  const { agent, ca, cert, key } = options;
  Object.assign((agent as https.Agent).options, { ca, cert, key });
  return options;
}

/** JSON over kept-alive connections. The library's own client reconnects each time and drops unknown fields. */
export class Connection {
  readonly server: string;
  readonly namespace: string;
  readonly #config: KubeConfig;
  readonly #pool: http.Agent | undefined;
  readonly #urgentPool: http.Agent | undefined;
  readonly #transport: typeof http | typeof https;
  #credentials: { options: Promise<https.RequestOptions>; until: number } | undefined;

  constructor(config: KubeConfig) {
    const cluster = config.getCurrentCluster();
    if (!cluster) throw new Error(`the kubeconfig has no context "${config.currentContext}"`);
    this.#config = config;
    this.server = cluster.server.replace(/\/$/, "");
    this.namespace = config.getContextObject(config.currentContext)?.namespace ?? "default";
    this.#transport = this.server.startsWith("http:") ? http : https;
    // The API server closes a connection after 90 s of idleness; leave before it does.
    // In a burst, more connections would cost more in handshakes than they save in waiting.
    const pooling = { keepAlive: true, maxSockets: 16, timeout: 60_000 };
    this.#pool = cluster.proxyUrl ? undefined : new this.#transport.Agent(pooling);
    this.#urgentPool = this.#pool && new this.#transport.Agent(pooling);
  }

  static load({ kubeconfig, context }: { kubeconfig?: string; context?: string } = {}): Connection {
    const config = new KubeConfig();
    if (kubeconfig) config.loadFromFile(kubeconfig);
    else config.loadFromDefault(undefined, true);
    // With no kubeconfig the library makes this context up, for a server on localhost:8080.
    if (config.currentContext === "loaded-context") throw new Error("found no kubeconfig; set KUBECONFIG");
    if (context) config.setCurrentContext(context);
    return new Connection(config);
  }

  /** TLS settings and credentials, with an agent that gives each request a connection of its own. */
  options(): Promise<https.RequestOptions> {
    if (!this.#credentials || Date.now() > this.#credentials.until) {
      this.#credentials = { options: currentOptions(this.#config), until: Date.now() + credentialsLifeMs };
    }
    return this.#credentials.options;
  }

  async request<T>(request: ApiRequest): Promise<T> {
    const { urgentWithinMs } = request;
    const pool = urgentWithinMs ? this.#urgentPool : this.#pool;
    for (let tries = 1; ; tries++) {
      const response = await this.#send(request, AbortSignal.timeout(urgentWithinMs ?? requestTimeoutMs), pool);
      if ((response.statusCode ?? 0) < 300) return (await json(response)) as T;
      const error = await ApiError.from(response);
      // A 429 is turned away before it has any effect, so every method can be sent again.
      if (error.code !== 429 || tries === mostTries) throw error;
      await sleep(1000 * Math.min(Number(response.headers["retry-after"]) || 1, 10));
    }
  }

  /** A long response, on a connection that nothing else waits for. */
  async stream(path: string, signal: AbortSignal): Promise<IncomingMessage> {
    const response = await this.#send({ method: "GET", path }, signal, undefined);
    if (response.statusCode !== 200) throw await ApiError.from(response);
    return response;
  }

  async #send(request: ApiRequest, signal: AbortSignal, pool: http.Agent | undefined): Promise<IncomingMessage> {
    const { method, path, body, contentType = "application/json" } = request;
    const options = await this.options();
    const payload = body === undefined ? "" : JSON.stringify(body);
    const headers = {
      ...(options.headers as http.OutgoingHttpHeaders),
      "user-agent": "environment-operator",
      accept: "application/json",
      "content-type": contentType,
      "content-length": Buffer.byteLength(payload),
    };
    return new Promise((resolve, reject) => {
      this.#transport
        .request(this.server + path, { ...options, method, headers, signal, agent: pool ?? options.agent }, resolve)
        .on("error", (cause) => {
          reject(new Error(`no answer from the API server at ${this.server}: ${messageOf(cause)}`, { cause }));
        })
        .end(payload);
    });
  }
}
