import { PermanentError } from "../../base/errors.ts";
import { SharedWork } from "../../base/shared-work.ts";
import { isBranchName } from "./ref-names.ts";
import { digestOf, type Upstream } from "./upstream.ts";

/** What upstream advertised at one moment. */
export interface Listing {
  /** On the clock of `performance.now()`. */
  startedAt: number;
  /** HEAD, branches and tags, by full name. An annotated tag has the id of the tag object. */
  refs: Map<string, string>;
  defaultBranch?: string;
  /** Of branches and tags. */
  digest: string;
  tagsDigest: string;
}

const maxRefs = 250_000;

/** Asks upstream for its refs, which also proves that the credentials may still read it. */
export class Listings {
  readonly #work = new SharedWork<Listing>();

  /** The answer is never older than the call. Forges have very many other refs, so only `otherRef` is kept of those. */
  current(upstream: Upstream, signal: AbortSignal, otherRef = ""): Promise<Listing> {
    return this.#work.joinNext(`${upstream.id} ${otherRef}`, (shared) => list(upstream, otherRef, shared), signal);
  }
}

export function refsDigest(refs: Map<string, string>, kind = /^refs\/(heads|tags)\//): string {
  return digestOf([...refs].flatMap(([name, id]) => (kind.test(name) ? [`${name} ${id}`] : [])).sort());
}

export function branchesOf(refs: Map<string, string>): string[] {
  return [...refs.keys()].flatMap((name) => /^refs\/heads\/(.+)/.exec(name)?.[1] ?? []);
}

async function list(upstream: Upstream, otherRef: string, signal: AbortSignal): Promise<Listing> {
  const startedAt = performance.now();
  const refs = new Map<string, string>();
  let named: string | undefined;
  await upstream.listRefs((line) => {
    named ??= /^ref: refs\/heads\/(.+)\tHEAD$/.exec(line)?.[1];
    const [, id, name] = /^([\da-f]{40}|[\da-f]{64})\t([^^]+)$/.exec(line) ?? [];
    if (id && name && (name === otherRef || /^(HEAD$|refs\/(heads|tags)\/)/.test(name))) refs.set(name, id);
    if (refs.size > maxRefs) {
      throw new PermanentError(
        "RepositoryTooLarge",
        `${upstream.url.text} has more than ${maxRefs} branches and tags; use a mirror with fewer`,
      );
    }
  }, signal);
  const branch = named ?? branchAtHead(refs);
  const defaultBranch =
    branch !== undefined && isBranchName(branch) && refs.has(`refs/heads/${branch}`) ? branch : undefined;
  return { startedAt, refs, defaultBranch, digest: refsDigest(refs), tagsDigest: refsDigest(refs, /^refs\/tags\//) };
}

/** The guess that `git clone` makes when the server does not say which branch HEAD is on. */
function branchAtHead(refs: Map<string, string>): string | undefined {
  const head = refs.get("HEAD");
  return head && ["master", ...branchesOf(refs)].find((branch) => refs.get(`refs/heads/${branch}`) === head);
}
