import type * as z from "zod";
import type { Host } from "../providers/host/host.ts";
import type { Provider } from "../providers/provider.ts";

/**
 * A provider in a module. Only `place` and `provision` are given the options. The other methods work from the mark, the
 * placement and the handle, so that no edit of the options or of their schema can keep a machine from being removed.
 */
export interface EnvironmentProvider<Options = unknown>
  extends
    Pick<Provider<Options>, "options" | "place" | "provision">,
    Omit<Provider, "options" | "place" | "provision" | "attribute" | "imageDigestOf" | "backend" | "volumeOf"> {}

export interface KubernetesRequest {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  body?: unknown;
  /** Default: application/json. */
  contentType?: string;
}

/** What the operator lends to a module. Each acts with the operator's own permissions. */
export interface Ports {
  /** Resolves to the API server's JSON. A refusal is an error whose `code` is the HTTP status. */
  kubernetes: (request: KubernetesRequest) => Promise<unknown>;
  podHost: (container: { namespace: string; name: string; container: string }) => Host;
  /** The entries of a Secret in the operator's namespace, or nothing if there is no such Secret. */
  readSecret: (name: string) => Promise<Record<string, string> | undefined>;
}

export interface ProviderContext<Settings = unknown> extends Ports {
  settings: Settings;
}

/** The default export of a module whose provider needs settings or ports. */
export interface ProviderModule<Settings = unknown, Options = unknown> {
  settings: z.ZodType<Settings>;
  /** Only puts the provider together. It is also called to check the module, and the ports then throw. */
  create(context: ProviderContext<Settings>): EnvironmentProvider<Options> | Promise<EnvironmentProvider<Options>>;
}

export function defineEnvironmentProvider<Options>(
  provider: EnvironmentProvider<Options>,
): EnvironmentProvider<Options> {
  return provider;
}

export function defineProviderModule<Settings, Options>(
  module: ProviderModule<Settings, Options>,
): ProviderModule<Settings, Options> {
  return module;
}

/** Ports that throw, with `why` after their name. */
export function closedPorts(why: string): Ports {
  const closed = (port: keyof Ports) => (): never => {
    throw new Error(`the port "${port}" ${why}`);
  };
  return { kubernetes: closed("kubernetes"), podHost: closed("podHost"), readSecret: closed("readSecret") };
}
