import { randomInt, randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { GenericContainer, type StartedTestContainer, Wait } from "testcontainers";
import type { SshTarget } from "../../../providers/host/ssh/ssh-host.ts";
import { waitUntil } from "../../cluster/run.ts";
import { eventually } from "../../eventually.ts";
import { type Engine, prepareEngine } from "./engine.ts";

const address = "127.0.0.1";

/** On a fresh machine, the first start installs tools and builds the image. */
export const sshdStartTimeout = 600_000;

/** `dev` and `other` have bash. The other two have the shell of their name, which prints a banner on both streams. */
export type Account = "dev" | "other" | "tcsh" | "fish";

export interface SshdOptions {
  /** Lines of sshd_config. */
  config?: string[];
  sftp?: boolean;
}

/** Real OpenSSH in a container, on a port of this machine's loopback. */
export async function startSshd({ config = [], sftp = true }: SshdOptions = {}): Promise<Sshd> {
  const name = `envop-sshd-${randomUUID()}`;
  const engine = await prepareEngine(name);
  const port = await freePort();
  const subsystem = sftp ? ["Subsystem sftp /usr/lib/openssh/sftp-server"] : [];
  const container = await new LoopbackContainer(engine, port)
    .withName(name)
    .withCommand([...subsystem, "PasswordAuthentication no", ...config])
    .start();
  try {
    await untilAnswering(port);
    const read = (file: string): Promise<string> => asRoot(container, 'cat "/etc/ssh/$1"', [file]);
    const hostKey = async (type: string): Promise<string> =>
      (await read(`ssh_host_${type}_key.pub`)).split(" ", 2).join(" ");
    const [ed25519, ecdsa, rsa, privateKey] = await Promise.all([
      hostKey("ed25519"),
      hostKey("ecdsa"),
      hostKey("rsa"),
      read("login_key"),
    ]);
    return new Sshd(container, port, { ed25519, ecdsa, rsa }, `${privateKey}\n`);
  } catch (error) {
    await container.stop();
    throw error;
  }
}

export class Sshd {
  readonly address = address;
  readonly port: number;
  readonly hostKeys: Record<"ed25519" | "ecdsa" | "rsa", string>;
  /** Every account accepts it. */
  readonly privateKey: string;
  readonly #container: StartedTestContainer;

  constructor(container: StartedTestContainer, port: number, hostKeys: Sshd["hostKeys"], privateKey: string) {
    this.#container = container;
    this.port = port;
    this.hostKeys = hostKeys;
    this.privateKey = privateKey;
  }

  target(user: Account = "dev", changes: Partial<SshTarget> = {}): SshTarget {
    const { port, hostKeys, privateKey } = this;
    return { address, port, user, hostKeys: [hostKeys.ed25519], auth: { privateKey }, ...changes };
  }

  /** Runs a script inside as root, not over SSH, and resolves to its trimmed output. */
  asRoot(script: string, ...values: string[]): Promise<string> {
    return asRoot(this.#container, script, values);
  }

  /** What sshd has logged since its first boot. */
  log(): Promise<string> {
    return this.asRoot("cat /var/log/sshd.log");
  }

  /** Every process ends; the files, the keys and the port stay. */
  async reboot(): Promise<void> {
    await this.#container.restart({ timeout: 0 });
    await untilAnswering(this.port);
  }

  /** Stops every process where it is: connections stay open and new ones are accepted, but nothing answers. */
  async pause(): Promise<void> {
    await this.asRoot("kill -STOP -1");
  }

  async resume(): Promise<void> {
    await this.asRoot("kill -CONT -1");
  }

  async stop(): Promise<void> {
    await this.#container.stop({ timeout: 0 });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }
}

/** The library publishes on every interface, and on a new port after a restart. */
class LoopbackContainer extends GenericContainer {
  constructor({ image, networkMode }: Engine, port: number) {
    super(image);
    this.createOpts.ExposedPorts = { "22/tcp": {} };
    this.hostConfig.PortBindings = { "22/tcp": [{ HostIp: address, HostPort: String(port) }] };
    this.withNetworkMode(networkMode).withAddedCapabilities("SYS_CHROOT", "AUDIT_WRITE");
    this.withWaitStrategy(Wait.forAll([]));
  }
}

async function asRoot(container: StartedTestContainer, script: string, values: string[]): Promise<string> {
  const { exitCode, stdout, stderr } = await container.exec(["sh", "-ec", script, "sh", ...values]);
  if (exitCode !== 0) throw new Error(`"${script}" exited with ${exitCode}: ${stderr}`);
  return stdout.trim();
}

/** Below the ports that the kernel hands out, any of which another test's connection could take before it is bound. */
export function freePort(): Promise<number> {
  return eventually(async () => {
    const port = randomInt(20_000, 30_000);
    const server = createServer().listen(port, address);
    await once(server, "listening");
    await once(server.close(), "close");
    return port;
  });
}

/** An engine's port forwarder accepts connections before sshd does. */
function untilAnswering(port: number): Promise<void> {
  return waitUntil("sshd answers", () => {
    const socket = connect(port, address).setTimeout(2000, () => socket.destroy());
    return new Promise<boolean>((resolve) => {
      socket.on("error", () => {}).once("close", () => resolve(socket.bytesRead > 0));
      socket.once("data", () => socket.destroy());
    });
  });
}
