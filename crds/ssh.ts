import * as z from "zod";
import { absolutePath, atMostOneOf, described, keyedBy, objectName, plainPath, text } from "./fields.ts";

export const publicKey = text(4096, "The line in a .pub file.", {
  rule: String.raw`self.matches(r'^\s*(ssh|ecdsa|sk)-[-a-z0-9@.]+[ \t]+[A-Za-z0-9+/=]+([ \t][^\n]*)?\s*$')`,
  message: "must be one public key, as in a .pub file, with no options",
});

export const sshHostOptions = z
  .object({
    backendName: objectName("The EnvironmentBackend. Default: the only SSH one that allows this namespace.").optional(),
    host: text(63, "The name of one of the back end's hosts. Default: the least loaded.").optional(),
    mode: z
      .enum(["Copy", "Worktree", "Attach"])
      .describe(
        "Default Copy: a private directory. Worktree: a git worktree of source.path. Attach: source.path itself, in which nothing is ever removed or killed.",
      )
      .optional(),
  })
  .meta(described("A directory on an SSH host."));

const login = {
  address: text(253, "A host name or IP address.", {
    rule: "self.matches('^[A-Za-z0-9:][-A-Za-z0-9_.:]*$')",
    message: "must be a host name or IP address",
  }),
  port: z.int32().min(1).max(65_535).describe("Default 22.").optional(),
  user: text(64, "The Unix account."),
  hostKeys: z
    .array(text(4096, "A key, as type and base64."))
    .max(8)
    .describe("Public keys, one of which the host must hold. Default: those that knownHosts has for it.")
    .optional(),
};

const host = z
  .object({
    name: text(63, "How Environments and status name this host."),
    ...login,
    jumpHost: z.object(login).describe("An SSH server through which to reach the host.").optional(),
    webSocketUrl: text(2048, "A WebSocket that relays to the host's SSH port.", {
      rule: "self.matches('^wss?://[^@]+$')",
      message: "must be a ws or wss URL with no credentials",
    }).optional(),
    baseDirectory: text(
      1024,
      "Where environments are made: absolute, or from the account's home. Default envop.",
      plainPath,
    ).optional(),
    allowedPaths: z
      .array(absolutePath("A directory."))
      .max(16)
      .describe("The directories under which source.path may lie. Default: none.")
      .optional(),
    capacity: z
      .int32()
      .min(0)
      .describe("The most environments, suspended ones included. Default: any number.")
      .optional(),
    namespace: text(63, "The one namespace that this account serves.").optional(),
    shared: z
      .boolean()
      .describe("Let every allowed namespace use this account, though each can then read the others' files.")
      .optional(),
  })
  .meta(
    described(
      "A Unix account on a Linux host.",
      atMostOneOf("jumpHost", "webSocketUrl"),
      atMostOneOf("namespace", "shared"),
    ),
  );

export const sshBackend = z
  .object({
    secretName: objectName("A Secret in the operator's namespace, with the private key as identity or ssh-privatekey."),
    knownHosts: z.string().max(262_144).describe("A known_hosts file. Default: known_hosts in the Secret.").optional(),
    hosts: z.array(host).min(1).max(128).meta(keyedBy("name", "The hosts.")),
  })
  .describe("Machines for the sshHost provider.");

export const hostStatus = z.object({
  name: z.string().max(63).describe("The host's name."),
  reachable: z.boolean().describe("Whether it answers and lets the operator log in."),
  message: z.string().max(2048).describe("Why it does not.").optional(),
  os: z.string().max(256).describe("Its operating system and architecture.").optional(),
  gpus: z.array(z.string().max(256)).max(64).describe("Its GPUs, as nvidia-smi names them.").optional(),
});

export type SshHostOptions = z.infer<typeof sshHostOptions>;
export type HostEntry = z.infer<typeof host>;
export type HostStatus = z.infer<typeof hostStatus>;
