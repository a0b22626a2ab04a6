import { SharedWork } from "../../base/shared-work.ts";
import { parseDuration, within } from "../../base/time.ts";
import type { Instance } from "../../crds/instance.ts";
import type { Template } from "../../crds/template.ts";
import type { Api } from "../../kube/api.ts";
import type { Informer } from "../../kube/informer.ts";
import { keyOf } from "../../kube/resources.ts";
import { type GitSource, gitRequestFor } from "../../providers/workspace/git-source.ts";
import { readGitSecret } from "../lifecycle/tasks/inputs.ts";
import { causeOf } from "../lifecycle/tasks/persist.ts";
import { BranchesInUse } from "./branches-in-use.ts";
import type { Tip } from "./plan.ts";
import { revisionOf } from "./records.ts";

const shortestRefreshMs = 1000;
const retryMs = 5000;
const lookTimeoutMs = 20 * 60_000;

interface Followed {
  revision: string;
  tip: Tip;
  upstream?: { branches: Set<string>; askedAt: number };
  lookedAt: number;
}

export interface TipsParts {
  api: Api;
  gitSource: GitSource;
  instances: Informer<Instance>;
  signal: AbortSignal;
}

function refreshMsOf({ spec }: Template): number {
  return Math.max(parseDuration(spec.refresh ?? "1m"), shortestRefreshMs);
}

/** Follows the ref of each template that has a pool, and knows which branches its upstream has. */
export class Tips {
  changed: (key: string) => void = () => {};
  readonly #parts: TipsParts;
  readonly #followed = new Map<string, Followed>();
  /** By revision. */
  readonly #looks = new SharedWork<void>();
  readonly #inUse: BranchesInUse;

  constructor(parts: TipsParts) {
    this.#parts = parts;
    this.#inUse = new BranchesInUse(parts.instances);
  }

  /** What is known now. If a look is due, it begins, and `changed` is called at its end. */
  follow(template: Template): { tip: Tip; dueAt: number } {
    if (!template.spec.environment?.source?.git) return { tip: { known: true }, dueAt: Infinity };
    const followed = this.#entryFor(template);
    const { tip, lookedAt, revision } = followed;
    const dueAt = lookedAt + Math.min(refreshMsOf(template), tip.known ? Infinity : retryMs);
    if (!this.#looks.isRunning(revision) && Date.now() >= dueAt) void this.#lookAgain(template, followed);
    return { tip, dueAt: this.#looks.isRunning(revision) ? Infinity : dueAt };
  }

  commitOf(template: Template): string | undefined {
    return this.#followed.get(keyOf(template.metadata))?.tip.commit;
  }

  /** Upstream is asked again if an environment may have pushed the branch since the last look. No answer is a yes. */
  async mayHaveBranch(template: Template, branch: string): Promise<boolean> {
    if (!template.spec.environment?.source?.git) return false;
    const followed = this.#entryFor(template);
    const { upstream } = followed;
    if (upstream && !this.#inUse.since(upstream.askedAt, template.metadata.namespace, branch))
      return upstream.branches.has(branch);
    await this.#lookAgain(template, followed);
    return followed.tip.problem !== undefined || (followed.upstream?.branches.has(branch) ?? true);
  }

  forget(key: string): void {
    this.#followed.delete(key);
  }

  #entryFor(template: Template): Followed {
    const key = keyOf(template.metadata);
    const revision = revisionOf(template);
    const known = this.#followed.get(key);
    if (known?.revision === revision) return known;
    const followed: Followed = { revision, tip: { known: false }, lookedAt: 0 };
    this.#followed.set(key, followed);
    return followed;
  }

  async #lookAgain(template: Template, followed: Followed): Promise<void> {
    await this.#looks.joinNext(followed.revision, () => this.#look(template, followed));
    this.changed(keyOf(template.metadata));
  }

  async #look({ metadata, spec: { environment } }: Template, followed: Followed): Promise<void> {
    const { api, gitSource, signal } = this.#parts;
    const git = environment?.source?.git;
    if (!git) return;
    const askedAt = Date.now();
    try {
      const request = gitRequestFor(git, environment.branch, await readGitSecret(api, metadata.namespace, git));
      const { commit, branches } = await gitSource.prepare(
        { ...request, makesNoBranch: true, listsBranches: true },
        within(lookTimeoutMs, signal),
      );
      followed.tip = { known: true, commit };
      followed.upstream = { branches: new Set(branches), askedAt };
    } catch (error) {
      followed.tip = { ...followed.tip, problem: causeOf(error) };
    }
    followed.lookedAt = Date.now();
  }
}
