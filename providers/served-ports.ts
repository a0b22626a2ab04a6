import { instanceKey } from "../crds/names.ts";
import type { Draft, StoredObject } from "../crds/object.ts";
import type { Api } from "../kube/api.ts";
import { networkPolicies, type NetworkPolicy, type Service, services } from "../kube/resources.ts";
import { Isolation } from "./isolation.ts";
import { markedMetadata, MarkedObjects } from "./marked-objects.ts";
import type { Call } from "./progress.ts";
import type { MarkedResource, Subject } from "./provider.ts";

const portKey = "envop.dev/port";

/** A Service's name must start with a letter. */
function nameOf({ mark }: Subject): string {
  return `env-${mark.instance}`;
}

/** A Service for the served port of the pod that bears an instance's mark, and a NetworkPolicy that opens it. */
export class ServedPorts {
  /** Keeps all other ports closed. */
  readonly isolation: Isolation;
  readonly #services: MarkedObjects<Service>;
  readonly #policies: MarkedObjects<NetworkPolicy>;

  constructor(api: Api) {
    this.isolation = new Isolation(api);
    this.#services = new MarkedObjects(api, services);
    this.#policies = new MarkedObjects(api, networkPolicies);
  }

  async start(signal: AbortSignal, failed: (error: unknown) => void): Promise<void> {
    const caches = [this.#services.informer, this.#policies.informer, this.isolation];
    await Promise.all(caches.map((cache) => cache.start(signal, failed)));
  }

  /** Admits the pods of the subject's namespace to `servedPort`. Resolves to the base URL. */
  async open(subject: Subject, call: Call): Promise<string | undefined> {
    const { servedPort: port, namespace, mark } = subject;
    if (port === undefined) {
      // Only an edit can have left any.
      if (subject.hasFiles) await this.close(subject, call);
      return undefined;
    }
    const metadata = { ...markedMetadata(subject, nameOf(subject)), annotations: { [portKey]: String(port) } };
    const selector = { [instanceKey]: mark.instance };
    const ingress = [{ from: [{ podSelector: {} }], ports: [{ port }] }];
    const policy = { podSelector: { matchLabels: selector }, policyTypes: ["Ingress"], ingress };
    await ensureCurrent(this.#policies, { metadata, spec: policy }, subject, call);
    await ensureCurrent(
      this.#services,
      { metadata, spec: { selector, ports: [{ name: "http", port }] } },
      subject,
      call,
    );
    return `http://${nameOf(subject)}.${namespace}.svc:${port}`;
  }

  async attribute(subject: Subject): Promise<void> {
    if (subject.servedPort === undefined) return;
    const key = { namespace: subject.namespace, name: nameOf(subject) };
    await Promise.all([this.#services.attribute(key, subject), this.#policies.attribute(key, subject)]);
  }

  async close(subject: Subject, call: Call): Promise<void> {
    const key = { namespace: subject.namespace, name: nameOf(subject) };
    await Promise.all([this.#services.remove(key, subject.mark, call), this.#policies.remove(key, subject.mark, call)]);
  }

  async list(installation: string): Promise<MarkedResource[]> {
    return (await Promise.all([this.#services.list(installation), this.#policies.list(installation)])).flat();
  }
}

async function ensureCurrent<T extends StoredObject>(
  objects: MarkedObjects<T>,
  draft: Draft<T>,
  { mark }: Subject,
  call: Call,
): Promise<void> {
  const { metadata } = await objects.ensure(draft, mark);
  if (metadata.annotations?.[portKey] === draft.metadata.annotations?.[portKey]) return;
  await objects.remove(metadata, mark, call);
  await objects.ensure(draft, mark);
}
