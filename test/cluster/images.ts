import { join } from "node:path";
import type { Backend } from "./backend.ts";
import { projectDir } from "./paths.ts";
import { step } from "./run.ts";

export interface FixtureImages {
  readonly workspace: string;
  readonly services: string;
  readonly busybox: string;
  readonly pause: string;
}

// A process that starts two clusters builds for both at once.
let fixtures: Promise<FixtureImages> | undefined;
let operator: Promise<string> | undefined;

export function buildFixture(backend: Backend, name: keyof FixtureImages | "toolbox"): Promise<string> {
  const context = join(import.meta.dirname, "images");
  return backend.buildImage({ name, context, target: name, bases: ["DEBIAN_IMAGE", "NODE_IMAGE"] });
}

export function buildFixtureImages(backend: Backend): Promise<FixtureImages> {
  const build = buildFixture.bind(undefined, backend);
  return (fixtures ??= step("Built the cluster's own images", async () => {
    // The other stages start from this one's layers, which parallel builds would each make again.
    await build("toolbox");
    const [workspace, services, busybox, pause] = await Promise.all([
      build("workspace"),
      build("services"),
      build("busybox"),
      build("pause"),
    ]);
    return { workspace, services, busybox, pause };
  }));
}

export function buildOperatorImage(backend: Backend): Promise<string> {
  return (operator ??= step("Built the operator's image", () =>
    backend.buildImage({ name: "operator", context: projectDir, bases: ["NODE_IMAGE"] }),
  ));
}
