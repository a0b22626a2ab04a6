import type { Draft, Metadata, StoredObject } from "../crds/object.ts";
import { type ApiRequest, type Connection, ignoring } from "./connection.ts";
import { type ObjectKey, pathOf, type Resource } from "./resources.ts";

export interface Selector {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface ListOptions extends Selector {
  /** Lets the API server answer from its cache, which may lag. Reading etcd can take several times as long. */
  mayBeStale?: boolean | undefined;
}

export interface Listing<T> {
  items: T[];
  resourceVersion: string;
}

export function queryPath(
  resource: Resource<StoredObject>,
  { namespace, ...selectors }: Selector,
  parameters: Record<string, string>,
): string {
  return `${pathOf(resource, { namespace })}?${new URLSearchParams({ ...selectors, ...parameters }).toString()}`;
}

/** The verbs of the Kubernetes API. A write is never abandoned midway: the caller must learn what it made. */
export class Api {
  readonly connection: Connection;

  constructor(connection: Connection) {
    this.connection = connection;
  }

  /** The selectors that together cover this one, each of which can be listed and watched. */
  split<S extends Selector>(_resource: Resource<StoredObject>, selector: S): S[] {
    return [selector];
  }

  get<T extends StoredObject>(resource: Resource<T>, key: ObjectKey): Promise<T | undefined> {
    return this.request<T>(key.namespace, { method: "GET", path: pathOf(resource, key) }).catch(ignoring(404));
  }

  async list<T extends StoredObject>(
    resource: Resource<T>,
    { mayBeStale, ...selector }: ListOptions = {},
  ): Promise<Listing<T>> {
    const parameters = { limit: "500", ...(mayBeStale && { resourceVersion: "0" }) };
    const items: T[] = [];
    for (let token = ""; ;) {
      const page = await this.request<{
        items: T[];
        metadata: { resourceVersion: string; continue?: string };
      }>(selector.namespace, {
        method: "GET",
        path: queryPath(resource, selector, { ...parameters, continue: token }),
      });
      items.push(...page.items);
      if (!page.metadata.continue) return { items, resourceVersion: page.metadata.resourceVersion };
      token = page.metadata.continue;
    }
  }

  create<T extends StoredObject>(resource: Resource<T>, draft: Draft<T>): Promise<T> {
    const path = pathOf(resource, { namespace: draft.metadata.namespace });
    return this.request(draft.metadata.namespace, { method: "POST", path, body: typed(resource, draft) });
  }

  /** Fails with 409 unless the stored object still has this one's resourceVersion. */
  replace<T extends StoredObject>(resource: Resource<T>, object: T, subresource: "" | "/status" = ""): Promise<T> {
    const path = pathOf(resource, object.metadata) + subresource;
    return this.request(object.metadata.namespace, { method: "PUT", path, body: typed(resource, object) });
  }

  /** A JSON merge patch. */
  patch<T extends StoredObject>(resource: Resource<T>, key: ObjectKey, body: object): Promise<T> {
    const contentType = "application/merge-patch+json";
    return this.request(key.namespace, { method: "PATCH", path: pathOf(resource, key), body, contentType });
  }

  /** Deletes this very object, never a later one of the same name. */
  async delete(resource: Resource<StoredObject>, object: Pick<Metadata, "namespace" | "name" | "uid">): Promise<void> {
    const body = { preconditions: { uid: object.uid } };
    const request = { method: "DELETE", path: pathOf(resource, object), body };
    await this.request(object.namespace, request).catch(ignoring(404, 409));
  }

  protected request<T>(_namespace: string | undefined, request: ApiRequest): Promise<T> {
    return this.connection.request(request);
  }
}

function typed({ apiVersion, kind }: Resource<StoredObject>, object: object): object {
  return { apiVersion, kind, ...object };
}
