import { get } from "node:http";
import * as z from "zod";
import { messageOf, TransientError } from "../../base/errors.ts";
import { truncate } from "../../base/text.ts";
import { within } from "../../base/time.ts";
import type { Serves } from "../../crds/environment-spec.ts";
import type { Host } from "../host/host.ts";

export const cardPath = "/.well-known/agent-env.json";
const requestTimeoutMs = 10_000;
const largestCard = 4 * 2 ** 20;

const single = z.looseObject({
  name: z.string().min(1),
  environment_name: z.string().nullish(),
  url: z.string().nullish(),
  additionalInterfaces: z.array(z.looseObject({ url: z.string(), transport: z.string() })).nullish(),
  capabilities: z.looseObject({ tools: z.array(z.looseObject({ name: z.string() })).nullish() }).nullish(),
});
const environmentCard = single.extend({ children_environments: z.array(single).nullish() });

export type Card = z.infer<typeof environmentCard>;

export function portOf({ port = 18_765 }: Serves): number {
  return port;
}

/** Resolves to the card if it is the one expected. Otherwise it throws, naming what is missing. */
export async function readCard(host: Host, serves: Serves, signal: AbortSignal): Promise<Card> {
  const port = portOf(serves);
  const card = await fetchCard(host, port, within(requestTimeoutMs, signal)).catch((cause: unknown) => {
    signal.throwIfAborted();
    throw new TransientError("NotServing", `no environment card on port ${port}: ${messageOf(cause)}`, { cause });
  });
  const problem = problemWith(card, serves);
  if (problem) throw new TransientError("NotServing", truncate(`the card on port ${port} ${problem}`, 1500));
  return card;
}

async function fetchCard(host: Host, port: number, signal: AbortSignal): Promise<Card> {
  const socket = await host.forward(port, { signal });
  try {
    const body = await new Promise<Buffer>((resolve, reject) => {
      const options = { host: "localhost", port, path: cardPath, signal, createConnection: () => socket };
      get(options, (response) => {
        if (response.statusCode !== 200) return reject(new Error(`${cardPath} answered ${response.statusCode}`));
        const chunks: Buffer[] = [];
        let size = 0;
        response.on("data", (chunk: Buffer) => {
          if ((size += chunk.length) > largestCard) reject(new Error("it is over the limit of 4 MiB"));
          else chunks.push(chunk);
        });
        response.on("end", () => resolve(Buffer.concat(chunks))).on("error", reject);
      }).on("error", reject);
    });
    const result = environmentCard.safeParse(JSON.parse(new TextDecoder().decode(body)));
    if (result.success) return result.data;
    const [issue] = result.error.issues;
    throw new Error(`${issue?.path.join(".") || "the answer"} is not valid: ${issue?.message}`);
  } finally {
    socket.destroy();
  }
}

function quoted(names: string[]): string {
  return names.map((name) => `"${name}"`).join(", ") || "none";
}

function problemWith(card: Card, { name, tools = [], children = [] }: Serves): string | undefined {
  const childName = (child: z.infer<typeof single>): string => child.environment_name || child.name;
  const childNames = card.children_environments?.map(childName);
  // A card that lists children, even none, stands for them and not for itself.
  const named = childNames ? card.children_environments?.[childNames.indexOf(name ?? "")] : card.name === name && card;
  const matched = name === undefined ? card : named;
  if (!matched) {
    return childNames
      ? `has no child named "${name}"; it has ${quoted(childNames)}`
      : `is named "${card.name}", not "${name}"`;
  }
  if (name !== undefined && !(matched.url ?? "/").startsWith("/"))
    return `gives "${name}" a url that does not start with /`;

  const lacking = (wanted: string[], had: string[] = []): string | undefined => {
    const missing = wanted.filter((each) => !had.includes(each));
    return missing.length > 0 ? `${quoted(missing)}; it has ${quoted(had)}` : undefined;
  };
  const noChildren = lacking(children, childNames);
  const noTools = lacking(
    tools,
    matched.capabilities?.tools?.map((tool) => tool.name),
  );
  return (noChildren && `lacks the children ${noChildren}`) || (noTools && `lacks the tools ${noTools}`);
}
