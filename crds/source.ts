import * as z from "zod";
import { absolutePath, atMostOneOf, type CelRule, described, objectName, plainPath, text } from "./fields.ts";

/** The rules of `git check-ref-format`, and no leading dash, which git would read as an option. */
export const validRefName: CelRule = {
  rule: String.raw`self != '@' && !self.matches(r'^[-/]|[/.]$|\.\.|//|@\{|(^|/)\.|\.lock(/|$)|[\x00-\x20\x7f~^:?*\[\\]')`,
  message: String.raw`must be a valid git ref name: no leading '-', no '..', no space, and none of ~^:?*[\ `.trimEnd(),
};

const url = text(
  2048,
  "An https, http, ssh or git URL, or user@host:path.",
  {
    rule: String.raw`self.matches(r'^((https?|ssh|git)://[^-/\s][^/\s]*/|([^-@/:\s][^@/:\s]*@)?[^-@/:\s][^@/:\s]*:/?[^:/\s])[^\x00-\x1f]*$')`,
    message: "must be an https, http, ssh or git URL, or user@host:path",
  },
  {
    rule: "!self.matches('^[a-z]+://([^/:]*:|gh[a-z]_|github_pat_|glpat-)[^/]*@')",
    message: "must not hold a password or token; put it in a Secret and set secretName",
  },
);

const git = z
  .object({
    url,
    ref: text(
      255,
      "A branch, a tag, a full or short commit id, or a ref such as refs/pull/7/head. Default: the remote's default branch.",
      validRefName,
    ).optional(),
    secretName: objectName("A Secret in this namespace with the credentials, or a private CA.").optional(),
    depth: z.int32().min(1).describe("How many commits of history to keep. Default: all.").optional(),
    submodules: z.boolean().describe("Check out submodules, nested ones too. Default true.").optional(),
    lfs: z.boolean().describe("Fetch the content of Git LFS files. Default true.").optional(),
    sealHistory: z.boolean().describe("Leave out everything that came after the commit. Default false.").optional(),
    exposeCredentials: z
      .boolean()
      .describe("Let git in the environment use the Secret. Anything that runs there can then read it. Default false.")
      .optional(),
  })
  // A template may give the URL, so the rule that asks for one is the Environment's.
  .meta({ description: "A git repository.", required: undefined });

const volume = z
  .object({
    claimName: objectName("A PersistentVolumeClaim in this namespace. It may be in use; it is only read."),
    path: text(1024, "The checkout's directory, from the volume's root. Default: the root.", {
      ...plainPath,
      message: "must be a path inside the volume, without '..'",
    }).optional(),
  })
  .describe("A copy of a checkout on an existing volume.");

export const source = z
  .object({
    git: git.optional(),
    environment: objectName("An Environment in this namespace to fork, uncommitted work included.").optional(),
    volume: volume.optional(),
    path: absolutePath("A checkout on the SSH host, under one of its allowedPaths.").optional(),
    exclude: z
      .array(
        z
          .string()
          .min(1)
          .max(255)
          .regex(new RegExp(String.raw`^[^\x00-\x1f]*$`)),
      )
      .max(64)
      .describe("Untracked files that a copy leaves out, as .gitignore patterns. Tracked files are always copied.")
      .optional(),
  })
  .meta(
    described(
      "What fills the root. With no source it starts empty. Fixed after the first Ready.",
      atMostOneOf("git", "environment", "volume", "path"),
    ),
  );

export type Source = z.infer<typeof source>;
