import type { StoredObject } from "../crds/object.ts";
import { Api, type Listing, type ListOptions, type Selector } from "./api.ts";
import { ApiError, type ApiRequest, type Connection, isApiError, isNamespaceGone } from "./connection.ts";
import { backends, instances, namespaces, type Resource, storageClasses } from "./resources.ts";

const clusterScoped = new Set([backends, instances, namespaces, storageClasses].map(({ kind }) => kind));

/** An API whose rights end at a list of namespaces. To it, "every namespace" means those. */
export class ConfinedApi extends Api {
  readonly #served: string[];
  readonly #home: string;

  /** `home` is the operator's own namespace, which it uses without serving it. */
  constructor(connection: Connection, served: string[], home: string) {
    super(connection);
    this.#served = [...new Set(served)];
    this.#home = home;
  }

  override split<S extends Selector>(resource: Resource<StoredObject>, selector: S): S[] {
    if (selector.namespace || clusterScoped.has(resource.kind)) return [selector];
    return this.#served.map((namespace) => ({ ...selector, namespace }));
  }

  /** A listing of several namespaces has no one version, so it cannot be watched from. */
  override async list<T extends StoredObject>(resource: Resource<T>, selector: ListOptions = {}): Promise<Listing<T>> {
    const parts = this.split(resource, selector);
    if (parts[0] === selector) return super.list(resource, selector);
    const lists = parts.map(async (part) => {
      try {
        return (await super.list(resource, part)).items;
      } catch (error) {
        if (isNamespaceGone(error)) return [];
        throw error;
      }
    });
    return { items: (await Promise.all(lists)).flat(), resourceVersion: "" };
  }

  /**
   * Deleting a namespace deletes our RoleBinding with everything else there. What we are then forbidden to see is
   * being removed by Kubernetes, so it is reported as not found, and cleanup elsewhere can finish.
   */
  protected override async request<T>(namespace: string | undefined, request: ApiRequest): Promise<T> {
    // Not an absence: what is there must stay as it is until the namespace is listed again.
    if (namespace && namespace !== this.#home && !this.#served.includes(namespace))
      throw new Error(`the operator does not serve namespace ${namespace}; add it to the chart's namespaces`);
    try {
      return await super.request(namespace, request);
    } catch (error) {
      if (!namespace || namespace === this.#home || !isApiError(error, 403)) throw error;
      const found = await this.get(namespaces, { name: namespace });
      if (found && !found.metadata.deletionTimestamp) throw error;
      throw new ApiError(404, { message: `namespaces "${namespace}" not found` });
    }
  }
}
