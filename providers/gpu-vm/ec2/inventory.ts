import {
  type Filter,
  type Instance,
  paginateDescribeInstances,
  paginateDescribeSecurityGroups,
  paginateDescribeSpotInstanceRequests,
  paginateDescribeSubnets,
  paginateDescribeVolumes,
  type SecurityGroup,
  type SpotInstanceRequest,
  type Subnet,
  type Tag,
  type Volume,
} from "@aws-sdk/client-ec2";
import { type Account, mostFilterValues } from "./account.ts";
import { filtersFor, isIn, type Scope } from "./tags.ts";

export function stateOf({ State }: Instance): string {
  return State?.Name ?? "pending";
}

/** A terminated instance stays listed for about an hour. */
export function isAlive(instance: Instance): boolean {
  return !["shutting-down", "terminated"].includes(stateOf(instance));
}

/** Whether it may yet launch an instance. */
export function isStanding({ State }: SpotInstanceRequest): boolean {
  return !["cancelled", "closed", "failed"].includes(State ?? "");
}

/** What EC2 lists with our mark. Ids are given as filters, so that one that is not known is no error. */
export class Inventory {
  readonly #account: Account;
  readonly #scope: Scope;
  readonly #signal: AbortSignal;

  constructor(account: Account, scope: Scope, signal: AbortSignal) {
    this.#account = account;
    this.#scope = scope;
    this.#signal = signal;
  }

  instances(): Promise<Instance[]> {
    return this.#marked((Filters) => this.#instancesWhere(Filters));
  }

  /** Those that our spot requests have launched in place of terminated ones, which need not bear our tags. */
  async replacements(requests: SpotInstanceRequest[], marked: Instance[]): Promise<Instance[]> {
    const known = new Set(marked.map(({ InstanceId }) => InstanceId));
    const ids = requests.flatMap(({ InstanceId }) => InstanceId ?? []).filter((id) => !known.has(id));
    const found: Instance[] = [];
    for (let start = 0; start < ids.length; start += mostFilterValues) {
      const Values = ids.slice(start, start + mostFilterValues);
      found.push(...(await this.#instancesWhere([{ Name: "instance-id", Values }])));
    }
    return found;
  }

  spotRequests(): Promise<SpotInstanceRequest[]> {
    const paginate = paginateDescribeSpotInstanceRequests;
    return this.#marked((Filters) =>
      this.#account.list("spot requests", paginate, { Filters }, (page) => page.SpotInstanceRequests, this.#signal),
    );
  }

  async volumes(): Promise<Volume[]> {
    const volumes = await this.#marked((Filters) =>
      this.#account.list("volumes", paginateDescribeVolumes, { Filters }, (page) => page.Volumes, this.#signal),
    );
    return volumes.filter(({ State }) => State !== "deleted");
  }

  securityGroups(): Promise<SecurityGroup[]> {
    const paginate = paginateDescribeSecurityGroups;
    return this.#marked((Filters) =>
      this.#account.list("security groups", paginate, { Filters }, (page) => page.SecurityGroups, this.#signal),
    );
  }

  #instancesWhere(Filters: Filter[]): Promise<Instance[]> {
    return this.#account.list(
      "instances",
      paginateDescribeInstances,
      { Filters },
      (page) => page.Reservations?.flatMap((reservation) => reservation.Instances ?? []),
      this.#signal,
    );
  }

  async #marked<T extends { Tags?: Tag[] | undefined }>(list: (filters: Filter[]) => Promise<T[]>): Promise<T[]> {
    return (await list(filtersFor(this.#scope))).filter((resource) => isIn(this.#scope, resource));
  }
}

export function subnetsAmong(account: Account, ids: string[], signal: AbortSignal): Promise<Subnet[]> {
  const Filters = [{ Name: "subnet-id", Values: ids }];
  return account.list("subnets", paginateDescribeSubnets, { Filters }, (page) => page.Subnets, signal);
}
