import {
  type Image,
  type InstanceTypeInfo,
  paginateDescribeImages,
  paginateDescribeInstanceTypeOfferings,
} from "@aws-sdk/client-ec2";
import { PermanentError, TransientError } from "../../../base/errors.ts";
import type { Choice, VmRequest } from "../backend.ts";
import { gibibyte } from "../size.ts";
import { type Account, mostFilterValues } from "./account.ts";
import { typesThatFit } from "./instance-types.ts";
import { subnetsAmong } from "./inventory.ts";
import { groupNameFor } from "./security-group.ts";
import { tagsFor } from "./tags.ts";

export interface Ec2Details {
  ami: string;
  rootDevice: string;
  /** The image's other EBS volumes. */
  otherDevices: string[];
  instanceType: string;
  isSpot: boolean;
  isPublic: boolean;
  instanceProfile?: string | undefined;
  vpcId: string;
  /** Those whose zone offers the type, in the admin's order. */
  subnetIds: string[];
}

export async function choose(
  account: Account,
  types: () => Promise<InstanceTypeInfo[]>,
  { subject, image: imageName, size }: VmRequest,
  signal: AbortSignal,
): Promise<Choice<Ec2Details>> {
  const { spec } = account;
  if (subject.options.priorityClassName)
    throw new PermanentError(
      "NotAllowed",
      "EC2 has no priority classes; remove priorityClassName, or set capacityType",
    );
  tagsFor(subject);
  const ami = spec.images.find(({ name }) => name === imageName)?.ami ?? "";
  const [image, { vpcId, subnets }, allowed] = await Promise.all([
    imageOf(account, ami, signal),
    networkOf(account, signal),
    types(),
  ]);

  const isSpot = subject.options.capacityType === "Spot";
  const candidates = typesThatFit(allowed, { size, image, isSpot }).slice(0, mostFilterValues);
  const offerings = await account.list(
    "the zones' instance types",
    paginateDescribeInstanceTypeOfferings,
    { LocationType: "availability-zone", Filters: [{ Name: "instance-type", Values: candidates }] },
    (page) => page.InstanceTypeOfferings,
    signal,
  );
  const subnetsFor = (type: string): string[] =>
    subnets
      .filter(({ zone }) => offerings.some(({ InstanceType, Location }) => InstanceType === type && Location === zone))
      .map(({ id }) => id);
  const instanceType = candidates.find((type) => subnetsFor(type).length > 0);
  if (!instanceType) {
    throw new PermanentError(
      "NotAllowed",
      `no zone of back end "${account.name}" offers ${candidates[0]} or another type that fits; ask for another size, or ask the admin for a subnet in a zone that does`,
    );
  }

  const rootDevice = image.RootDeviceName ?? "";
  const disks = image.BlockDeviceMappings?.filter(({ Ebs }) => Ebs) ?? [];
  return {
    details: {
      ami,
      rootDevice,
      otherDevices: disks.flatMap(({ DeviceName }) => DeviceName ?? []).filter((name) => name !== rootDevice),
      instanceType,
      isSpot,
      isPublic: spec.address === "Public",
      instanceProfile: spec.instanceProfile,
      vpcId,
      subnetIds: subnetsFor(instanceType),
    },
    resources: [
      `EC2 ${isSpot ? "spot request and " : ""}instance ${subject.mark.instance} (${instanceType}) in ${spec.region}, with its volume`,
      `security group ${groupNameFor(subject.mark)} in ${vpcId}`,
    ],
    imageBytes: (disks.find(({ DeviceName }) => DeviceName === rootDevice)?.Ebs?.VolumeSize ?? 0) * gibibyte,
  };
}

/** The back end's subnets, in its order. */
export async function networkOf(
  account: Account,
  signal: AbortSignal,
): Promise<{ vpcId: string; subnets: { id: string; zone: string | undefined }[] }> {
  const { subnetIds, region } = account.spec;
  const found = await subnetsAmong(account, subnetIds, signal);
  const subnets = subnetIds.map((id) => {
    const subnet = found.find(({ SubnetId }) => SubnetId === id);
    if (!subnet) throw invalid(account, `names ${id}, which is not in ${region} for these credentials`);
    return { id, zone: subnet.AvailabilityZone };
  });
  const [vpcId = "", ...others] = new Set(found.map(({ VpcId }) => VpcId));
  if (others.length > 0) throw invalid(account, "has subnets in more than one VPC");
  return { vpcId, subnets };
}

async function imageOf(account: Account, ami: string, signal: AbortSignal): Promise<Image> {
  const query = { Filters: [{ Name: "image-id", Values: [ami] }], IncludeDeprecated: true };
  const [image] = await account.list("images", paginateDescribeImages, query, (page) => page.Images, signal);
  if (image?.State === "pending") throw new TransientError("BackendNotReady", `waiting for ${ami} to be available`);
  if (image?.State !== "available")
    throw invalid(account, `names ${ami}, which is not available in ${account.spec.region}`);
  if (image.RootDeviceType !== "ebs") throw invalid(account, `names ${ami}, whose root would not survive a stop`);
  return image;
}

function invalid({ name }: Account, fault: string): PermanentError {
  return new PermanentError("InvalidBackend", `EnvironmentBackend "${name}" ${fault}; the admin must correct it`);
}
