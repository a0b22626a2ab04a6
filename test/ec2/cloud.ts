import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import type { Clock } from "../../providers/gpu-vm/ec2/clock.ts";
import { withClientTokens, withLag } from "./consistency.ts";
import { Fleet } from "./fleet.ts";
import type { Guest, Seed } from "./guest.ts";
import { type Moto, region } from "./moto.ts";
import { mapItems, refusal, type Reply, type Request, requestFor, type Service, textIn } from "./service.ts";
import { SpotMarket } from "./spot-market.ts";

/** Stands between the SDK and the service. To resolve to nothing is to cut the connection. */
export type Interference = (request: Request, deliver: () => Promise<Reply>) => Promise<Reply | undefined>;

/** Time passes only when someone sleeps, so a loaded machine changes no outcome. */
export class VirtualClock implements Clock {
  /** How many times as long as was asked each sleep lasts. */
  pace = 1;
  #now = Date.now();
  readonly #end = this.#now + 6 * 3_600_000;

  now(): number {
    return this.#now;
  }

  async sleep(ms: number, signal?: AbortSignal): Promise<void> {
    this.#now += ms * this.pace;
    if (this.#now > this.#end) throw new Error("the test has waited for six hours");
    await setImmediate(undefined, { signal });
  }
}

/** An account of moto's, with a subnet in each of three zones. */
export interface Network {
  moto: Service;
  subnetIds: string[];
}

export async function newNetwork(moto: Moto): Promise<Network> {
  const account = moto.newAccount();
  const VpcId = textIn((await account(requestFor("CreateVpc", { CidrBlock: "10.0.0.0/16" }))).body, "vpcId");
  const subnetIds: string[] = [];
  for (const [index, zone] of ["a", "b", "c"].entries()) {
    const params = { VpcId, CidrBlock: `10.0.${index}.0/24`, AvailabilityZone: region + zone };
    subnetIds.push(textIn((await account(requestFor("CreateSubnet", params))).body, "subnetId"));
  }
  return { moto: account, subnetIds };
}

/** A proxy on the loopback that makes moto behave more like EC2, and worse when told to. */
export class Cloud<G extends Guest> {
  readonly clock = new VirtualClock();
  readonly fleet: Fleet<G>;
  readonly spot: SpotMarket;
  /** All that the SDK has sent. */
  readonly requests: Request[] = [];
  readonly fullSubnets = new Set<string>();
  lagMs = 0;
  interfere: Interference = (_, deliver) => deliver();
  readonly #service: Service;
  // Closing an idle connection would now and then cut a request that no test meant to cut.
  readonly #server: Server = createServer(
    { keepAliveTimeout: 0 },
    (incoming, outgoing) => void this.#handle(incoming, outgoing),
  );
  #queue: Promise<unknown> = Promise.resolve();

  constructor({ moto }: Network, newGuest: (seed: Seed) => G) {
    this.fleet = new Fleet(moto, this.clock, newGuest);
    this.spot = new SpotMarket(this.fleet);
    const withCapacity: Service = async (request) =>
      this.fullSubnets.has(request.params.get("NetworkInterface.1.SubnetId") ?? "")
        ? refusal("InsufficientInstanceCapacity", "There is no capacity in this zone")
        : this.spot.serve(request);
    this.#service = withClientTokens(withLag(withCapacity, this.clock, () => this.lagMs));
  }

  /** Resolves to the endpoint. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** A request by someone other than the operator, whose listings never lag. Resolves to the reply's XML. */
  async asAdmin(action: string, params: Record<string, string> = {}): Promise<string> {
    const { status, body } = await this.#inTurn(() => this.spot.serve(requestFor(action, params)));
    if (status !== 200) throw new Error(`${action} failed: ${body}`);
    return body;
  }

  /** What there really is of an installation, and every instance that was launched through this proxy. */
  async leftovers(installation: string): Promise<string[]> {
    const found = this.fleet.machines.filter((machine) => !this.fleet.isGone(machine)).map(({ id }) => id);
    found.push(...this.spot.requests.filter(({ isCancelled }) => !isCancelled).map(({ id }) => id));
    const filter = { "Filter.1.Name": "tag:envop.dev/installation", "Filter.1.Value.1": installation };
    for (const [action, element] of [
      ["DescribeVolumes", "volumeId"],
      ["DescribeSecurityGroups", "groupId"],
    ] as const) {
      mapItems(await this.asAdmin(action, filter), (item) => String(found.push(textIn(item, element))));
    }
    return found;
  }

  sent(action: string): URLSearchParams[] {
    return this.requests.filter((request) => request.action === action).map(({ params }) => params);
  }

  async close(): Promise<void> {
    this.#server.close().closeAllConnections();
    await this.#inTurn(() => Promise.all(this.fleet.machines.map(({ guest }) => guest.discard())));
  }

  async #handle(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const body = await text(incoming).catch(() => undefined);
    if (body === undefined) return;
    const params = new URLSearchParams(body);
    const caller = /Credential=([^/]+)/.exec(incoming.headers.authorization ?? "")?.[1] ?? "";
    const request = { action: params.get("Action") ?? "", params, caller };
    this.requests.push(request);
    const reply = await this.interfere(request, () => this.#inTurn(() => this.#service(request)));
    if (reply) outgoing.writeHead(reply.status, { "content-type": "text/xml" }).end(reply.body);
    else outgoing.destroy();
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }
}
