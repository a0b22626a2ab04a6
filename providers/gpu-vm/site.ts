import * as z from "zod";
import type { Layout } from "../workspace/workspace.ts";
import type { Size } from "./backend.ts";

/** The account that cloud-init makes. It can use sudo. */
export const guestUser = "envop";

export const sshPort = 22;

export const guestLayout: Layout = {
  root: "/workspace/repo",
  home: "/workspace/home",
  stateDirectory: "/workspace/state",
  runDirectory: "/run/envop",
};

/** Where an instance is. It is all that an orphan's placement has. */
export const site = z.object({ backend: z.string() });

/** What `place` chose. */
export const plan = site.extend({
  image: z.string(),
  size: z.custom<Size>(),
  bootTimeoutMs: z.number(),
  /** The back end's own. */
  details: z.unknown(),
});

export type Plan = z.infer<typeof plan>;
