import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Logger } from "pino";
import * as z from "zod";
import { orphanReportName } from "../crds/orphans.ts";
import { providerListName } from "../crds/provider-list.ts";
import type { Api } from "../kube/api.ts";
import { ignoring } from "../kube/connection.ts";
import { configMaps, namespaces } from "../kube/resources.ts";
import { HostGuard } from "./source-cache/host-guard.ts";
import { createCacheServer } from "./source-cache/server.ts";
import { SourceCache } from "./source-cache/source-cache.ts";

// What the chart would supply, for an operator that runs without it.

const defaults = {
  ENVOP_NAMESPACE: "envop-system",
  ENVOP_WORKSPACE_IMAGE: "buildpack-deps:trixie-scm",
  ENVOP_LISTEN_ADDRESS: "127.0.0.1",
  ENVOP_HEALTH_PORT: "0",
};

const maxBytes = z.coerce.number().positive();

export interface Standalone extends AsyncDisposable {
  /** The settings that the user has not given, and the way to the source cache. */
  variables: Record<string, string>;
}

/** Starts a source cache in this process, on the loopback and in a temporary folder. */
export async function standAlone(given: NodeJS.ProcessEnv, log: Logger): Promise<Standalone> {
  const limit = maxBytes.safeParse(given.ENVOP_CACHE_MAX_BYTES || 5 * 2 ** 30);
  if (!limit.success) throw new Error("ENVOP_CACHE_MAX_BYTES must be a positive number of bytes");
  const guard = new HostGuard({ allowedHosts: given.ENVOP_CACHE_ALLOWED_HOSTS?.match(/[^\s,]+/g) ?? [] });
  const directory = await mkdtemp(join(tmpdir(), "envop-source-cache-"));
  const cache = await SourceCache.start({ directory, maxBytes: limit.data, guard, log });
  const key = randomBytes(32).toString("hex");
  const server = createCacheServer(cache, key, log).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    variables: {
      ...Object.fromEntries(Object.entries(defaults).filter(([name]) => !given[name])),
      ENVOP_CACHE_URL: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
      ENVOP_CACHE_KEY: key,
    },
    async [Symbol.asyncDispose]() {
      server.close().closeAllConnections();
      await cache.stop();
      await rm(directory, { recursive: true, force: true });
    },
  };
}

/** Makes the operator's namespace and the ConfigMaps that it reports in. */
export async function prepareNamespace(api: Api, namespace: string): Promise<void> {
  for (const name of [orphanReportName, providerListName]) {
    if (await api.get(configMaps, { namespace, name })) continue;
    await api.create(namespaces, { metadata: { name: namespace } }).catch(ignoring(409));
    await api.create(configMaps, { metadata: { namespace, name } }).catch(ignoring(409));
  }
}
