import { mkdir, mkdtempDisposable, symlink, writeFile } from "node:fs/promises";
import { hash } from "node:crypto";
import { join } from "node:path";
import { type Command, pipe, run } from "../run.ts";

export interface ExportedImage {
  readonly image: string;
  /** The text of its OCI manifest and of its configuration. */
  readonly manifest: string;
  readonly config: string;
  /** Has each layer in a file named by its digest. */
  readonly layersDir: string;
}

/** Sends containerd only the layers that it lacks, so that an image with one new layer loads at once. */
export async function importImage(ctr: Command, exported: ExportedImage, scratchDir: string): Promise<void> {
  const { image, manifest, config, layersDir } = exported;
  const { layers, mediaType }: { layers: { digest: string }[]; mediaType: string } = JSON.parse(manifest);
  const present = new Set((await run([...ctr, "content", "list", "--quiet"])).split("\n"));
  const missing = new Set(layers.map(({ digest }) => digest)).difference(present);

  await using layout = await mkdtempDisposable(join(scratchDir, "import-"));
  const blobPath = (digest: string): string => join(layout.path, "blobs", ...digest.split(":"));
  await mkdir(join(layout.path, "blobs/sha256"), { recursive: true });
  for (const digest of missing) await symlink(join(layersDir, digest), blobPath(digest));
  for (const text of [manifest, config]) await writeFile(blobPath(blobDigest(text)), text);
  const entry = {
    mediaType,
    digest: blobDigest(manifest),
    size: Buffer.byteLength(manifest),
    annotations: { "io.containerd.image.name": image },
  };
  await writeFile(join(layout.path, "index.json"), JSON.stringify({ schemaVersion: 2, manifests: [entry] }));
  await writeFile(join(layout.path, "oci-layout"), JSON.stringify({ imageLayoutVersion: "1.0.0" }));
  await pipe(
    ["tar", "-c", "--dereference", "--blocking-factor=128", "-C", layout.path, "index.json", "oci-layout", "blobs"],
    [...ctr, "images", "import", "-"],
  );
}

function blobDigest(text: string): string {
  return `sha256:${hash("sha256", text)}`;
}
