import {
  AuthorizeSecurityGroupIngressCommand,
  CreateSecurityGroupCommand,
  DeleteSecurityGroupCommand,
  type IpPermission,
  RevokeSecurityGroupIngressCommand,
  type SecurityGroup,
} from "@aws-sdk/client-ec2";
import { PermanentError } from "../../../base/errors.ts";
import { same } from "../../../base/same.ts";
import type { Ec2Sources } from "../../../crds/ec2.ts";
import { digest } from "../../../crds/names.ts";
import type { Mark } from "../../provider.ts";
import { sshPort } from "../site.ts";
import type { Errand } from "./errand.ts";
import { ignoring } from "./errors.ts";
import { tagsFor } from "./tags.ts";

/** A name is unique in its VPC, so a repeated request makes no second group. */
export function groupNameFor({ instance, installation }: Mark): string {
  return `envop-${instance}-${digest(installation, 8)}`;
}

/** Each VM has its own, so that no VM can reach another. Resolves to its id. */
export async function ensureGroup(errand: Errand, VpcId: string): Promise<string> {
  const { account, ledger, subject } = errand;
  const GroupName = groupNameFor(subject.mark);
  let [group] = await errand.inventory.securityGroups();
  if (!group) {
    const command = new CreateSecurityGroupCommand({
      GroupName,
      VpcId,
      Description: `The VM of ${subject.mark.instance}`,
      TagSpecifications: [{ ResourceType: "security-group", Tags: tagsFor(subject) }],
    });
    await ledger
      .send("group", {}, () => account.change("create a security group", (client) => client.send(command)))
      .catch(ignoring("InvalidGroup.Duplicate"));
    [group] = await settledGroups(errand, "MachineStarting");
  }
  if (!group?.GroupId) {
    throw new PermanentError(
      "NameConflict",
      `security group ${GroupName} exists and is not this environment's; it was left untouched; remove it and retry`,
    );
  }
  if (ledger.entries.group) await ledger.update({ group: undefined });
  await setRules(errand, group);
  return group.GroupId;
}

/** Admits SSH and the served port from where the back end says, and nothing else. */
export async function setRules({ account, subject }: Errand, group: SecurityGroup): Promise<void> {
  const { allowFrom, agents } = account.spec;
  const { servedPort, namespace } = subject;
  const servedTo = agents?.find((each) => each.namespace === namespace) ?? allowFrom;
  const wanted = [...rulesFor(sshPort, allowFrom), ...(servedPort ? rulesFor(servedPort, servedTo) : [])];
  const present = (group.IpPermissions ?? []).flatMap(oneSourceEach);
  const without = (rules: IpPermission[], others: IpPermission[]): IpPermission[] =>
    rules.filter((rule) => !others.some((other) => same(rule, other)));

  // One rule a request: after a listing that lagged, one that is already in place would fail a whole batch.
  for (const rule of without(present, wanted)) {
    const command = new RevokeSecurityGroupIngressCommand({ GroupId: group.GroupId, IpPermissions: [rule] });
    await account
      .change("close a port", (client) => client.send(command))
      .catch(ignoring("InvalidPermission.NotFound"));
  }
  for (const rule of without(wanted, present)) {
    const command = new AuthorizeSecurityGroupIngressCommand({ GroupId: group.GroupId, IpPermissions: [rule] });
    await account
      .change("open a port", (client) => client.send(command))
      .catch(ignoring("InvalidPermission.Duplicate"));
  }
}

/** Resolves to what is left. */
export async function removeGroups(errand: Errand): Promise<string | undefined> {
  const { account, ledger } = errand;
  const groups = await settledGroups(errand, "StillPresent");
  if (ledger.entries.group) await ledger.update({ group: undefined });
  for (const { GroupId } of groups) {
    await account
      .change(`delete ${GroupId}`, (client) => client.send(new DeleteSecurityGroupCommand({ GroupId })))
      .catch(ignoring("InvalidGroup.NotFound", "DependencyViolation"));
  }
  const [left] = groups.length > 0 ? await errand.inventory.securityGroups() : [];
  return left && `security group ${left.GroupId} is still in use, or still listed`;
}

async function settledGroups(errand: Errand, reason: "MachineStarting" | "StillPresent"): Promise<SecurityGroup[]> {
  for (;;) {
    const isUnsettled = errand.ledger.isUnsettled("group");
    const groups = await errand.inventory.securityGroups();
    if (groups.length > 0 || !isUnsettled) return groups;
    await errand.pause(reason, "waiting for EC2 to list the security group that was asked for");
  }
}

function rulesFor(port: number, { cidrs = [], securityGroupIds = [] }: Ec2Sources): IpPermission[] {
  return oneSourceEach({
    IpProtocol: "tcp",
    FromPort: port,
    ToPort: port,
    IpRanges: cidrs.map((cidr) => ({ CidrIp: withoutHostBits(cidr) })),
    UserIdGroupPairs: securityGroupIds.map((GroupId) => ({ GroupId })),
  });
}

/** EC2 stores 10.0.0.7/24 as 10.0.0.0/24, which would never match what was asked for. */
function withoutHostBits(cidr: string): string {
  const [address = "", bits] = cidr.split("/");
  const hostBits = (index: number): number => Math.min(Math.max(8 * (index + 1) - Number(bits), 0), 8);
  const octets = address.split(".").map((octet, index) => (Number(octet) >> hostBits(index)) << hostBits(index));
  return `${octets.join(".")}/${bits}`;
}

function oneSourceEach(rule: IpPermission): IpPermission[] {
  const { IpProtocol, FromPort, ToPort, IpRanges = [], Ipv6Ranges = [], PrefixListIds = [] } = rule;
  return [
    ...IpRanges.map(({ CidrIp }) => ({ IpRanges: [{ CidrIp }] })),
    ...Ipv6Ranges.map(({ CidrIpv6 }) => ({ Ipv6Ranges: [{ CidrIpv6 }] })),
    ...PrefixListIds.map(({ PrefixListId }) => ({ PrefixListIds: [{ PrefixListId }] })),
    ...(rule.UserIdGroupPairs ?? []).map(({ GroupId }) => ({ UserIdGroupPairs: [{ GroupId }] })),
  ].map((source) => ({ IpProtocol, FromPort, ToPort, ...source }));
}
