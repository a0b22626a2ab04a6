import { setTimeout as sleep } from "node:timers/promises";
import { PermanentError, TransientError } from "../../base/errors.ts";
import { truncate } from "../../base/text.ts";
import { formatDuration, formatTime, parseDuration } from "../../base/time.ts";
import type { Serves } from "../../crds/environment-spec.ts";
import { type Endpoint, statusLimits } from "../../crds/environment-status.ts";
import { digest } from "../../crds/names.ts";
import type { Call } from "../progress.ts";
import { type Card, cardPath, readCard } from "./card.ts";
import { script, type Workspace } from "./workspace.ts";

const deadlines = script("deadline");
/** A server that is this slow to start is worth a word in status. */
const ordinaryWaitMs = 3000;
const largestCopy = 32_768;

export function cardTimeoutOf({ timeout = "5m" }: Serves): number {
  return parseDuration(timeout);
}

/** Polls until the card is the one expected. The time limit is stored on the machine, once for each `turn`. */
export async function waitForCard(
  workspace: Workspace,
  serves: Serves,
  turn: number,
  { signal, progress }: Call,
): Promise<Card> {
  const seconds = String(Math.ceil(cardTimeoutOf(serves) / 1000));
  const { stdout } = await workspace.run(deadlines, ["seconds_left", `serves-${turn}`, seconds], { signal });
  const began = Date.now();
  for (;;) {
    try {
      return await readCard(workspace.host, serves, signal);
    } catch (error) {
      if (!(error instanceof TransientError)) throw error;
      if (Date.now() - began >= Number(stdout) * 1000) {
        throw new PermanentError("NotServing", `after ${formatDuration(cardTimeoutOf(serves))}, ${error.message}`);
      }
      // The machine may have died, which only a fresh try would notice.
      if (Date.now() - began > 30_000) throw error;
      if (Date.now() - began > ordinaryWaitMs) progress.waiting(error.reason, error.message);
    }
    // In a pod, each look is a new tunnel through the API server.
    await sleep(Math.min(250 + (Date.now() - began) / 20, 1000), undefined, { signal });
  }
}

export function baseUrlOf({ cardUrl }: Endpoint): string {
  return cardUrl.slice(0, -cardPath.length);
}

/** URLs are joined as text, so that a prefix in `base` survives and no card can name another host. */
export function endpointOf(base: string, card: Card, now: number): Endpoint {
  const path = card.additionalInterfaces?.find(({ transport }) => transport === "mcp")?.url ?? "/mcp";
  return {
    cardUrl: base + cardPath,
    card: boundedCopy(card),
    cardDigest: digest(JSON.stringify(card), 16),
    cardReadAt: formatTime(now),
    mcpUrl: truncate(`${base}/${path.replace(/^\//, "")}`, statusLimits.name),
    mcpServerName: truncate(card.name, statusLimits.name),
  };
}

/** The whole card; or else without its tools' schemas and descriptions; or else its name. */
function boundedCopy(card: Card): Record<string, unknown> {
  for (const dropped of [[], ["inputSchema"], ["inputSchema", "description"]]) {
    const text = JSON.stringify(card, (key, value: unknown) => (dropped.includes(key) ? undefined : value));
    if (text.length <= largestCopy) return JSON.parse(text);
  }
  return { name: truncate(card.name, statusLimits.name) };
}
