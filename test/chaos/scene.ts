import { setTimeout as sleep } from "node:timers/promises";
import type { EnvironmentSpec } from "../../crds/environment-spec.ts";
import type { Environment } from "../../crds/environment.ts";
import type { Instance } from "../../crds/instance.ts";
import type { Api } from "../../kube/api.ts";
import { ignoring } from "../../kube/connection.ts";
import { Informer } from "../../kube/informer.ts";
import { environments, instances } from "../../kube/resources.ts";
import { eventually } from "../eventually.ts";

/** Several faults in a row can hit one step. Past this it is stuck. */
export const stuckAfterMs = 300_000;

export const example: EnvironmentSpec = {
  source: { git: { url: "http://git.envop-demo.svc.cluster.local/example.git" } },
};

/** What a campaign sees of the cluster, and what it has found. */
export class Scene {
  readonly api: Api;
  /** It also starts the name of every object in it, and so of all that is made for those. */
  readonly namespace: string;
  readonly environments: Informer<Environment>;
  readonly instances: Informer<Instance>;
  readonly violations = new Set<string>();
  readonly counts: Record<string, number> = {};

  constructor(api: Api, namespace: string) {
    this.api = api;
    this.namespace = namespace;
    this.environments = new Informer(api, environments, { namespace });
    this.instances = new Informer(api, instances);
  }

  async watch(signal: AbortSignal): Promise<void> {
    await Promise.all([this.environments, this.instances].map((informer) => informer.start(signal, () => {})));
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  get(name: string): Environment | undefined {
    return this.environments.get({ namespace: this.namespace, name });
  }

  /** Resolves to the first truthy result of `look`, which should ask only the informers. */
  async until<T>(what: string, look: () => T | undefined | false): Promise<T> {
    for (const end = performance.now() + stuckAfterMs; performance.now() < end; await sleep(100)) {
      const found = look();
      if (found) return found;
    }
    throw new Error(`never ${what}`);
  }

  /** Tries again through any outage. */
  persistently<T>(work: () => Promise<T>): Promise<T> {
    return eventually(work, stuckAfterMs);
  }

  async create(name: string, spec: EnvironmentSpec): Promise<void> {
    // The reply to an earlier try may have been lost.
    await this.persistently(() =>
      this.api.create(environments, { metadata: { namespace: this.namespace, name }, spec }).catch(ignoring(409)),
    );
    await this.until("appeared", () => this.get(name));
  }

  async patch(name: string, patch: object): Promise<void> {
    await this.persistently(() => this.api.patch(environments, { namespace: this.namespace, name }, patch));
  }

  async delete(name: string): Promise<void> {
    const { metadata } = this.get(name) ?? {};
    if (metadata) await this.persistently(() => this.api.delete(environments, metadata));
    await this.until("went after its delete: a finalizer is stuck", () => !this.get(name));
  }
}
