import { cp, mkdtempDisposable, readFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import type { Backend } from "../cluster/backend.ts";
import { applyManifests, run, succeeds, waitUntil } from "../cluster/run.ts";

const manifest = (name: string): Promise<string> => readFile(join(import.meta.dirname, "manifests", name), "utf8");

/** Resolves to its image, which is also the light guest's. */
export async function installStandIn(backend: Backend, dir: string, servicesImage: string): Promise<string> {
  await using context = await mkdtempDisposable(join(dir, "stand-in-"));
  await cp(join(import.meta.dirname, "stand-in/image"), context.path, { recursive: true });
  await build({
    entryPoints: [join(import.meta.dirname, "stand-in/main.ts")],
    outfile: join(context.path, "main.mjs"),
    bundle: true,
    format: "esm",
    platform: "node",
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  });
  const args = { SERVICES_IMAGE: servicesImage };
  const image = await backend.buildImage({ name: "kubevirt-stand-in", context: context.path, args });
  await backend.loadImage(dir, image);
  await applyManifests((await manifest("stand-in.yaml")).replace("STAND_IN_IMAGE", image));
  await run(["kubectl", "--namespace=kubevirt", "rollout", "status", "deployment/stand-in", "--timeout=300s"]);
  // Only now, since no namespace can be deleted while an APIService is unavailable.
  await applyManifests(await manifest("api-service.yaml"));
  await waitUntil("the stand-in's API answers", () =>
    succeeds(["kubectl", "wait", "--for=condition=Available", "apiservice/v1.subresources.kubevirt.io"]),
  );
  return image;
}

export function buildDebianGuest(backend: Backend): Promise<string> {
  return backend.buildImage({ name: "guest", context: join(import.meta.dirname, "guest"), bases: ["DEBIAN_IMAGE"] });
}

export async function installDebianGuest(backend: Backend, dir: string): Promise<string> {
  const image = await buildDebianGuest(backend);
  await backend.loadImage(dir, image);
  return image;
}
