import { dirname, join, resolve } from "node:path";
import { Client } from "../../client/index.ts";
import type { ImageBuild } from "../cluster/backend.ts";
import { chooseBackend } from "../cluster/choose-backend.ts";
import { run } from "../cluster/run.ts";
import { startTestCluster } from "../cluster/test-cluster.ts";
import { givenRepo, largeRepo, type Repo, tinyRepo } from "./fixtures/fixtures.ts";
import type { Options } from "./options.ts";
import { installPeer } from "./peer.ts";
import { loadPretendProvider } from "../pretend/module.ts";
import { namespace } from "./space.ts";

function onFirstUse<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => (made ??= make());
}

/** The cluster, and what all rows share. Each part is made when a row first needs it. */
export class Rig {
  readonly client = new Client({ namespace });
  readonly api = this.client.api;
  readonly options: Options;
  readonly signal: AbortSignal;
  readonly cleanups: AsyncDisposableStack;

  readonly tinyRepo = onFirstUse(tinyRepo);
  readonly generatedRepo = onFirstUse(largeRepo);
  readonly largeRepo = onFirstUse((): Promise<Repo> =>
    this.options.repo ? givenRepo(resolve(this.options.repo)) : this.generatedRepo(),
  );
  readonly image = onFirstUse(() =>
    this.loadImage({ name: "bench", context: join(import.meta.dirname, "image"), bases: ["NODE_IMAGE"] }),
  );
  /** Resolves to whether there is one. */
  readonly startPeer = onFirstUse(async (): Promise<boolean> => {
    if (this.options.peer) await installPeer(this.options.peer, (build) => this.loadImage(build), this.cleanups);
    return this.options.peer !== undefined;
  });
  readonly loadPretendProvider = onFirstUse(() => loadPretendProvider(this.api, this.cleanups));

  private constructor(options: Options, signal: AbortSignal, cleanups: AsyncDisposableStack) {
    this.options = options;
    this.signal = signal;
    this.cleanups = cleanups;
  }

  static async start(options: Options, signal: AbortSignal): Promise<Rig> {
    await using cleanups = new AsyncDisposableStack();
    Object.assign(process.env, cleanups.use(await startTestCluster()).env);
    const removeNamespace = async (): Promise<void> => {
      await run(["kubectl", "delete", "namespace", namespace, "--ignore-not-found", "--timeout=10m"]);
    };
    await removeNamespace();
    await run(["kubectl", "create", "namespace", namespace]);
    cleanups.defer(removeNamespace);
    return new Rig(options, signal, cleanups.move());
  }

  /** The count that a row is defined with, or the one that only proves that it works. */
  count(full: number, small: number): number {
    return this.options.small ? small : full;
  }

  async loadImage(build: ImageBuild): Promise<string> {
    const backend = await chooseBackend();
    const image = await backend.buildImage(build);
    // A cluster's kubeconfig is in its folder.
    await backend.loadImage(dirname(process.env.KUBECONFIG ?? ""), image);
    return image;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.cleanups.disposeAsync();
  }
}
