import * as z from "zod";
import type { Notes } from "../backend.ts";
import type { Clock } from "./clock.ts";
import { isRefusal } from "./errors.ts";

/** AWS advises waiting this long before believing that what was just made is not there. */
const settleMs = 5 * 60_000;

const request = z.object({ sentAt: z.number() });
const entries = z.object({
  /** The latest RunInstances that was not refused. A client token holds only within its subnet's zone. */
  launch: request.extend({ token: z.string(), subnetId: z.string() }).optional(),
  /** A CreateSecurityGroup whose group has not been seen. */
  group: request.optional(),
  /** Where the latest VM was launched and then ended for lack of room. */
  fullSubnetId: z.string().optional(),
});

export type Entries = z.infer<typeof entries>;
type Kind = "launch" | "group";

/** The requests that may have made something, each stored before it is sent. Listings lag, and replies get lost. */
export class Ledger {
  readonly #notes: Notes;
  readonly #clock: Clock;

  constructor(notes: Notes, clock: Clock) {
    this.#notes = notes;
    this.#clock = clock;
  }

  get entries(): Entries {
    return entries.parse(this.#notes.read() ?? {});
  }

  /** Whether a listing that starts now could miss what the request made. */
  isUnsettled(kind: Kind): boolean {
    return this.#clock.now() < (this.entries[kind]?.sentAt ?? -Infinity) + settleMs;
  }

  update(changes: Entries): Promise<void> {
    return this.#notes.write({ ...this.entries, ...changes });
  }

  /** A refusal takes back this request, but not an earlier one that went unanswered and may still land. */
  async send<K extends Kind>(
    kind: K,
    entry: Omit<NonNullable<Entries[K]>, "sentAt">,
    send: () => Promise<unknown>,
  ): Promise<void> {
    const earlier = this.isUnsettled(kind) ? this.entries[kind] : undefined;
    await this.update({ [kind]: { ...entry, sentAt: this.#clock.now() } });
    try {
      await send();
    } catch (error) {
      if (isRefusal(error)) await this.update({ [kind]: earlier });
      throw error;
    }
  }
}
