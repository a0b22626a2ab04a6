import { mkdtempDisposable, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Command, pipe, run } from "../run.ts";

export interface ExportedImage {
  readonly image: string;
  /** Has the `blobs` of an OCI image layout, which may be of other images too. */
  readonly layoutDir: string;
  readonly manifestDigest: string;
}

interface Manifest {
  readonly config: { readonly digest: string };
  readonly layers: readonly { readonly digest: string }[];
}

/** Sends containerd only the blobs that it lacks, so that an image with one new layer loads at once. */
export async function importImage(ctr: Command, exported: ExportedImage, scratchDir: string): Promise<void> {
  const { image, layoutDir, manifestDigest } = exported;
  const manifestBytes = await readFile(join(layoutDir, blobPath(manifestDigest)));
  const { config, layers }: Manifest = JSON.parse(manifestBytes.toString());
  const present = new Set((await run([...ctr, "content", "list", "--quiet"])).split("\n"));
  const missingLayers = layers.map(({ digest }) => digest).filter((digest) => !present.has(digest));
  const blobs = [...new Set([manifestDigest, config.digest, ...missingLayers])].map(blobPath);

  const manifest = {
    mediaType: "application/vnd.oci.image.manifest.v1+json",
    digest: manifestDigest,
    size: manifestBytes.length,
    annotations: { "io.containerd.image.name": image },
  };
  await using indexDir = await mkdtempDisposable(join(scratchDir, "import-"));
  await writeFile(join(indexDir.path, "index.json"), JSON.stringify({ schemaVersion: 2, manifests: [manifest] }));
  await writeFile(join(indexDir.path, "oci-layout"), JSON.stringify({ imageLayoutVersion: "1.0.0" }));
  await pipe(
    ["tar", "-c", "-C", indexDir.path, "index.json", "oci-layout", "-C", layoutDir, ...blobs],
    [...ctr, "images", "import", "-"],
  );
}

function blobPath(digest: string): string {
  return join("blobs", ...digest.split(":"));
}
