import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, type TestContext, vi } from "vitest";
import { PermanentError } from "../../base/errors.ts";
import type { Backend } from "../../crds/backend.ts";
import type { Ec2Backend } from "../../crds/ec2.ts";
import type { GpuVmOptions } from "../../crds/gpu-vm.ts";
import { finalizer } from "../../crds/names.ts";
import type { Backends, Tenant } from "../../providers/backends.ts";
import type { VmBackend } from "../../providers/gpu-vm/backend.ts";
import type { Ec2Details } from "../../providers/gpu-vm/ec2/choose.ts";
import { ec2Backend } from "../../providers/gpu-vm/ec2/ec2.ts";
import { type GpuVmProvider, gpuVmProvider } from "../../providers/gpu-vm/gpu-vm.ts";
import { type Call, noProgress } from "../../providers/progress.ts";
import type { Subject } from "../../providers/provider.ts";
import { Cloud, type Network, newNetwork } from "./cloud.ts";
import { type Guest, guestPort, type Seed } from "./guest.ts";
import { type Moto, region, startMoto } from "./moto.ts";
import { SecretStore } from "./secret-store.ts";

export const call: Call = { signal: new AbortController().signal, progress: noProgress };

type VmSubject = Subject<GpuVmOptions>;

/** The gpuVm provider on an ec2 back end, with all that outlives an operator. */
export class Rig<G extends Guest> {
  readonly installation = `test-${randomBytes(4).toString("hex")}`;
  readonly store = new SecretStore();
  readonly cloud: Cloud<G>;
  readonly ec2: Ec2Backend;
  readonly backend: Backend;
  readonly #tenants = new Map<string, Tenant>();
  readonly #providers: GpuVmProvider[] = [];

  constructor(cloud: Cloud<G>, endpoint: string, { subnetIds }: Network) {
    this.cloud = cloud;
    this.ec2 = {
      region,
      endpoint,
      secretName: "aws",
      subnetIds,
      allowFrom: { cidrs: ["10.1.0.0/16"] },
      instanceTypes: ["m5.large", "g5.xlarge"],
      images: [{ name: "x86", ami: "ami-0a" }],
    };
    const metadata = { name: "cloud", uid: "1", resourceVersion: "1", finalizers: [finalizer] };
    this.backend = { metadata, spec: { allowedNamespaces: ["*"], ec2: this.ec2 } };
  }

  /** One that remembers nothing. `caller` is its access key, and `interfere` sees its writes to Secrets. */
  newProvider(caller = "operator", interfere: (moment: string) => void = () => {}): GpuVmProvider {
    const backends: Backends = {
      all: () => [this.backend],
      get: (name) => (name === this.backend.metadata.name ? this.backend : undefined),
      secret: (name) => (name === "aws" ? { AWS_ACCESS_KEY_ID: caller, AWS_SECRET_ACCESS_KEY: "dummy" } : undefined),
      tenantsOf: () => [...this.#tenants.values()],
      reserve: ({ mark: { instance }, namespace }, placement) =>
        placement ? this.#tenants.set(instance, { instance, namespace, placement }) : this.#tenants.delete(instance),
    };
    const provider = gpuVmProvider({
      api: this.store.client(interfere),
      namespace: "envop-system",
      installation: this.installation,
      backends,
      kinds: { ec2: () => onGuestPort(ec2Backend(backends, this.cloud.clock)) },
    });
    this.#providers.push(provider);
    return provider;
  }

  newSubject(options: GpuVmOptions = {}, more: Partial<VmSubject> = {}): VmSubject {
    const mark = { instance: `vm-${randomBytes(5).toString("hex")}`, installation: this.installation };
    return { mark, namespace: "team", options, hasFiles: false, ...more };
  }

  async placed(options?: GpuVmOptions, more?: Partial<VmSubject>): Promise<VmSubject> {
    const subject = this.newSubject(options, more);
    const { details } = await this.newProvider().place(subject, call);
    return { ...subject, placement: JSON.parse(JSON.stringify(details)) };
  }

  async ready(options?: GpuVmOptions, more?: Partial<VmSubject>): Promise<VmSubject> {
    const subject = await this.placed(options, more);
    return { ...subject, handle: await this.newProvider().provision(subject, call), hasFiles: true };
  }

  async leftovers(): Promise<string[]> {
    return [...(await this.cloud.leftovers(this.installation)), ...this.store.secrets.keys()];
  }

  async close(): Promise<void> {
    for (const provider of this.#providers) {
      provider.close();
      provider.backend?.forget?.(this.backend.metadata.name);
    }
    await this.cloud.close();
  }
}

function onGuestPort(ec2: VmBackend<Ec2Details>): VmBackend<Ec2Details> {
  return {
    ...ec2,
    async ensureRunning(...values) {
      const { ssh, ...running } = await ec2.ensureRunning(...values);
      if (!ssh.address.startsWith("127.")) throw new PermanentError("Rejected", `${ssh.address} is not ours to dial`);
      return { ...running, ssh: { ...ssh, port: guestPort } };
    },
  };
}

export async function openRig<G extends Guest>(network: Network, newGuest: (seed: Seed) => G): Promise<Rig<G>> {
  const cloud = new Cloud(network, newGuest);
  return new Rig(cloud, await cloud.listen(), network);
}

/** Runs moto for the tests of one file. */
export function useMoto(): {
  newNetwork(): Promise<Network>;
  newRig<G extends Guest>(context: TestContext, newGuest: (seed: Seed) => G): Promise<Rig<G>>;
} {
  let moto: Moto;
  let shared: Network;
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
  beforeAll(async () => {
    moto = await startMoto();
    shared = await newNetwork(moto);
    return () => moto.stop();
  }, 600_000);
  afterAll(() => void vi.unstubAllEnvs());
  return {
    newNetwork: () => newNetwork(moto),
    async newRig(context, newGuest) {
      const rig = await openRig(shared, newGuest);
      context.onTestFinished(() => rig.close());
      return rig;
    },
  };
}
