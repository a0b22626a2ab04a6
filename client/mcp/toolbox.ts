import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { CallToolResult, ToolAnnotations } from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { messageOf } from "../../base/errors.ts";
import { printable, truncate } from "../../base/text.ts";
import type { Client } from "../client.ts";
import type { EnvironmentClient } from "../environment-client.ts";
import type { EnvironmentHost } from "../environment-host.ts";
import { EnvironmentError, isNotFound } from "../status.ts";

const longestMessage = 8000;
/** Clients that hear of progress put off their timeout. */
const tickMs = 5000;

export const environmentName = z.string().describe("The environment's name.");

export interface Call {
  signal: AbortSignal;
  report: (message: string) => void;
}

interface Tool<Shape extends z.ZodRawShape> {
  title: string;
  description: string;
  annotations: ToolAnnotations;
  input: Shape;
}

/** A result with `error` is reported as a failure, with its other fields. */
export type Result = Record<string, unknown> & { error?: string };

export const readOnly: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };

/** What all tools share: the form of results, progress, and one connection for each environment. */
export class Toolbox {
  readonly client: Client;
  readonly #server: McpServer;
  readonly #environments = new Map<string, EnvironmentClient>();

  constructor(server: McpServer, client: Client) {
    this.#server = server;
    this.client = client;
  }

  add<Shape extends z.ZodRawShape>(
    name: string,
    { input, ...tool }: Tool<Shape>,
    run: (input: z.output<z.ZodObject<Shape>>, call: Call) => Promise<Result>,
  ): void {
    // Strict, so that a misspelt argument is refused and not ignored.
    const inputSchema: z.ZodType = z.strictObject(input);
    this.#server.registerTool(name, { ...tool, inputSchema }, async (values, { signal, _meta, sendNotification }) => {
      const progressToken = _meta?.progressToken;
      let progress = 0;
      const report = (text: string): void => {
        if (progressToken === undefined) return;
        const params = { progressToken, progress: ++progress, message: bounded(text) };
        sendNotification({ method: "notifications/progress", params }).catch(() => {});
      };
      const ticks = setInterval(() => report("still working"), tickMs);
      const result = await run(values as z.output<z.ZodObject<Shape>>, { signal, report }).catch(failure);
      clearInterval(ticks);
      return toolResult(result);
    });
  }

  environment(name: string): EnvironmentClient {
    return this.#environments.getOrInsertComputed(name, () => this.client.environment(name));
  }

  /** A connection that was made to an earlier environment of this name runs nothing, and is replaced. */
  async onHost<T>(name: string, { signal }: Call, use: (host: EnvironmentHost) => Promise<T>): Promise<T> {
    const attempt = async (): Promise<T> => use(await this.environment(name).connect({ signal }));
    return attempt().catch(async (error: unknown) => {
      if (!isNotFound(error)) throw error;
      await this.forget(name);
      return attempt();
    });
  }

  async forget(name: string): Promise<void> {
    const environment = this.#environments.get(name);
    this.#environments.delete(name);
    await environment?.close();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#environments.keys()].map((name) => this.forget(name)));
  }
}

function bounded(text: string): string {
  return truncate(printable(text), longestMessage);
}

function failure(error: unknown): Result {
  const status = error instanceof EnvironmentError ? error.environment?.status : undefined;
  const output = status?.steps?.find(({ state }) => state === "Failed")?.output;
  const advice = status?.phase === "Suspended" ? "; call resume_environment" : "";
  return { error: bounded(messageOf(error)) + advice, ...(output && { output: bounded(output.join("\n")) }) };
}

function toolResult(result: Result): CallToolResult {
  const content = [{ type: "text" as const, text: JSON.stringify(result) }];
  return { content, structuredContent: result, isError: result.error !== undefined };
}
