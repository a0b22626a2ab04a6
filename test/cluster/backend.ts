export interface ImageBuild {
  readonly name: string;
  /** A folder that holds a Dockerfile. */
  readonly context: string;
  readonly target?: string;
  /** The Dockerfile's build arguments that name a public base image. */
  readonly bases?: readonly BaseImage[];
  /** Its other build arguments. */
  readonly args?: Readonly<Record<string, string>>;
}

export type BaseImage = "DEBIAN_IMAGE" | "NODE_IMAGE";

export interface BootOptions {
  /** Whether pods can reach the machine's network. */
  readonly routeOut: boolean;
  /** Whether the cluster is removed when this process ends, however it ends. */
  readonly diesWithCaller: boolean;
  /** On the Linux path: whether to save processor time, at the price of speeds that are no real node's. */
  readonly frugal?: boolean | undefined;
  /** On the Linux path: whether it gets most of the processors when another cluster wants them too. */
  readonly urgent?: boolean | undefined;
}

/** One way to run a one-node cluster. A cluster is known by the folder that holds its state. */
export interface Backend {
  readonly name: "linux" | "docker";
  /** Installs what is missing and resolves to a folder with kubectl and helm. */
  installTools(): Promise<string>;
  /** Resolves to a reference that changes whenever the image's content does. */
  buildImage(build: ImageBuild): Promise<string>;
  isRunning(dir: string): Promise<boolean>;
  /** Resolves once the node is ready and the folder holds an admin's kubeconfig. */
  boot(dir: string, options: BootOptions & { readonly pauseImage: string }): Promise<void>;
  /** Does nothing when the node has the image already. */
  loadImage(dir: string, image: string): Promise<void>;
  /** Ends whatever is left of the cluster, running or not. */
  halt(dir: string): Promise<void>;
}

export function buildArgFlags(args: Readonly<Record<string, string>>): string[] {
  return Object.entries(args).map(([name, value]) => `--build-arg=${name}=${value}`);
}

export function imageReference(name: string, imageId: string): string {
  return `localhost/envop/${name}:${imageId.replace("sha256:", "").slice(0, 12)}`;
}
