import * as z from "zod";
import { described, keyedBy, objectName, text } from "./fields.ts";
import { imageCatalogue } from "./gpu-vm.ts";

function id(prefix: string, description: string): z.ZodString {
  return text(32, description).regex(new RegExp(`^${prefix}-[0-9a-f]+$`));
}

const sources = {
  cidrs: z
    .array(text(18, "An IPv4 range, such as 10.0.0.0/20.").regex(/^([0-9]{1,3}\.){3}[0-9]{1,3}\/[0-9]{1,2}$/))
    .max(12)
    .describe("Address ranges.")
    .optional(),
  securityGroupIds: z
    .array(id("sg", "A security group's id."))
    .max(12)
    .describe("Security groups, such as that of the cluster's nodes.")
    .optional(),
};

const hasSource = {
  rule: "size(self.?cidrs.orValue([])) + size(self.?securityGroupIds.orValue([])) > 0",
  message: "set cidrs or securityGroupIds",
};

export const ec2Backend = z
  .object({
    region: text(32, "The AWS region.", {
      rule: "self == oldSelf",
      message: "the region cannot change, because VMs in the old one would be lost; create another back end",
    }).regex(/^[a-z0-9-]+$/),
    secretName: objectName(
      "A Secret in the operator's namespace, with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN. Default: the SDK's own search, which finds the pod's role.",
    ).optional(),
    endpoint: text(2048, "The URL of the EC2 API. Default: the region's.")
      .regex(/^https?:\/\/[^@]+$/)
      .optional(),
    subnetIds: z
      .array(id("subnet", "A subnet's id."))
      .min(1)
      .max(16)
      .describe("Subnets of one VPC, tried in order until one has room. Give one for each zone."),
    allowFrom: z
      .object(sources)
      .meta(described("Who can reach SSH and the served port. It must cover the operator.", hasSource)),
    agents: z
      .array(
        z
          .object({ namespace: text(63, "The namespace."), ...sources })
          .meta(described("Where one namespace's agents connect from.", hasSource)),
      )
      .max(256)
      .meta(keyedBy("namespace", "For these namespaces, who can reach the served port, in place of allowFrom."))
      .optional(),
    address: z
      .enum(["Private", "Public"])
      .describe("The address at which a VM is reached. Default Private, and the VM then has no public one.")
      .optional(),
    instanceTypes: z
      .array(text(64, "A type, in which * stands for any text, such as g6.*."))
      .min(1)
      .max(64)
      .describe("The types that may be used. The smallest that fits is taken. Default: all current ones.")
      .optional(),
    instanceProfile: text(128, "The name of an IAM instance profile for the VMs. Default: none.").optional(),
    ...imageCatalogue({ ami: id("ami", "The id of an AMI whose root is on EBS.") }),
  })
  .describe("EC2 instances for the gpuVm provider.");

export type Ec2Backend = z.infer<typeof ec2Backend>;
export type Ec2Sources = Ec2Backend["allowFrom"];
