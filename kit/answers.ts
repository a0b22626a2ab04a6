import { posix } from "node:path";
import * as z from "zod";
import { durationPattern } from "../base/time.ts";
import * as status from "../crds/environment-status.ts";
import type { Presence } from "../providers/provider.ts";
import { sshRoute } from "../providers/ssh-access/route.ts";
import type { EnvironmentProvider } from "./module.ts";

// What a module answers is stored in the instance and steers scripts that remove files, so none of it is taken on trust.

const mostStoredBytes = 65_536;

function canBeStored(value: unknown): boolean {
  try {
    return Buffer.byteLength(JSON.stringify(value)) <= mostStoredBytes;
  } catch {
    return false;
  }
}

const notStorable = "must be at most 64 KiB of JSON";
/** A Date or a NaN would never equal what is read back, and the record would be written for ever. */
const asStored = (value: object): Record<string, unknown> => JSON.parse(JSON.stringify(value));
const stored = z.looseObject({}).refine(canBeStored, notStorable).transform(asStored);

const directory = z
  .string()
  .max(status.statusLimits.name)
  .refine(
    (path) => path !== "/" && path === posix.resolve(path) && !/\p{Cc}/u.test(path),
    "must be an absolute path below /, with no .., control character or final slash",
  );

function holds(parent: string, path: string): boolean {
  return `${path}/`.startsWith(`${parent}/`);
}

const duration = z.string().regex(durationPattern, "must be a duration such as 90s, 1h30m or 7d");

export const placement = z.object({
  resources: z.array(z.string().max(status.statusLimits.name)).max(16),
  details: stored,
  defaults: z.object({ ttl: duration.optional(), provisionTimeout: duration.optional() }).optional(),
});

export const markedResources = z.array(
  z.object({
    instance: z.string().min(1),
    description: z.string(),
    namespace: z.string(),
    placement: stored.optional(),
    running: z.boolean().optional(),
  }),
);

export const baseUrl = z.url({ protocol: /^https?$/ }).optional();

export function handleOf(provider: EnvironmentProvider): z.ZodType<status.Handle> {
  const { name, ownsRoot } = provider;
  const ssh = sshRoute.refine(() => provider.authorize, "needs the method authorize, or no user could log in");
  return status.handle
    .extend({
      provider: z.literal(name),
      root: directory,
      home: directory,
      stateDirectory: directory,
      runDirectory: directory,
      writeRoots: z.array(directory).max(16),
      managed: z.boolean().refine((managed) => ownsRoot || !managed, "must be false, since ownsRoot is"),
      persisted: z
        .looseObject({ ssh: ssh.optional(), podName: z.string().optional(), container: z.string().optional() })
        .refine(canBeStored, notStorable)
        .transform(asStored),
    })
    .superRefine((handle, context) => {
      const refuse = (field: string, message: string): void =>
        context.addIssue({ code: "custom", path: [field], message });
      for (const field of ["home", "stateDirectory", "runDirectory"] as const) {
        if (holds(handle.root, handle[field])) refuse(field, "must be outside the root");
      }
      for (const field of ["root", "home", "stateDirectory"] as const) {
        if (holds(handle.runDirectory, handle[field]))
          refuse(field, "must be outside runDirectory, which a suspend removes");
      }
    });
}

export function presenceOf(handle: z.ZodType<status.Handle>): z.ZodType<Presence> {
  return z.discriminatedUnion("state", [
    z.object({
      state: z.literal("present"),
      running: z.boolean(),
      cause: z.string().optional(),
      handle: handle.optional(),
    }),
    z.object({ state: z.literal("missing"), message: z.string(), diskRemains: z.boolean().optional() }),
  ]);
}
