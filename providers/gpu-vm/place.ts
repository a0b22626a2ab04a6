import { posix } from "node:path";
import { PermanentError, TransientError } from "../../base/errors.ts";
import { formatDuration, parseDuration } from "../../base/time.ts";
import type { Backend } from "../../crds/backend.ts";
import type { GpuVmOptions, VmFile, VmImage } from "../../crds/gpu-vm.ts";
import type { Placement } from "../../crds/instance.ts";
import { admit, type Backends, othersOfNamespace } from "../backends.ts";
import type { Call } from "../progress.ts";
import type { Subject } from "../provider.ts";
import type { Size } from "./backend.ts";
import type { Kinds } from "./kinds.ts";
import { guestLayout, type Plan, plan } from "./site.ts";
import { refuseIfTooLarge, sizeOf } from "./size.ts";

const defaultBootTimeout = "10m";
/** What the default provisioning deadline leaves for all but the boot. */
const afterBootMs = 10 * 60_000;

export async function place(
  backends: Backends,
  kinds: Kinds,
  subject: Subject<GpuVmOptions>,
  call: Call,
): Promise<Placement> {
  const { options } = subject;
  const backend = admit(backends, kinds.names, options.backendName, subject);
  const { name } = backend.metadata;
  const image = imageOf(backend, kinds, options.image);
  const asked = sizeOf(options, image);
  refuseIfTooLarge(asked, backend);
  for (const file of options.files ?? []) refuseIfMisplaced(file);
  requireRoomForGpus(backends, backend, subject, asked);

  const kind = await kinds.of(backend);
  const choice = await kind.choose({ subject, backend, image: image.name, size: asked }, call);
  const size = { ...asked, diskBytes: Math.max(asked.diskBytes, choice.imageBytes ?? 0) };
  refuseIfTooLarge(size, backend);

  const bootTimeoutMs = parseDuration(image.bootTimeout ?? defaultBootTimeout);
  const isSlow = bootTimeoutMs > parseDuration(defaultBootTimeout);
  const placement = {
    backend: name,
    defaults: { ttl: "3h", ...(isSlow && { provisionTimeout: formatDuration(bootTimeoutMs + afterBootMs) }) },
    resources: choice.resources,
    details: { backend: name, image: image.name, size, bootTimeoutMs, details: choice.details } satisfies Plan,
  };
  // Others may have taken the room while the back end was choosing.
  call.signal.throwIfAborted();
  requireRoomForGpus(backends, admit(backends, kinds.names, name, subject), subject, size);
  backends.reserve(subject, placement);
  return placement;
}

function imageOf(backend: Backend, kinds: Kinds, name: string | undefined): VmImage {
  const kind = kinds.nameOf(backend);
  const catalogue: { images: VmImage[]; defaultImage?: string | undefined } | undefined = kind && backend.spec[kind];
  const images = catalogue?.images ?? [];
  const wanted = name ?? catalogue?.defaultImage ?? images[0]?.name;
  const image = images.find((each) => each.name === wanted);
  if (image) return image;
  throw new PermanentError(
    name ? "NotAllowed" : "InvalidBackend",
    `EnvironmentBackend "${backend.metadata.name}" has no image "${wanted}"; set image to one of ${images.map((each) => each.name).join(", ")}`,
  );
}

/** A root that exists is taken to be filled, so nothing may make it early. */
function refuseIfMisplaced({ path }: VmFile): void {
  const { root, stateDirectory, runDirectory } = guestLayout;
  const taken = [root, stateDirectory, runDirectory].find((each) => `${posix.resolve(path)}/`.startsWith(`${each}/`));
  if (taken)
    throw new PermanentError("Rejected", `file ${path} cannot be in ${taken}; put it elsewhere, or write it in setup`);
  if (path.endsWith("/")) throw new PermanentError("Rejected", `file ${path} names a directory; add the file's name`);
}

function requireRoomForGpus(backends: Backends, { metadata, spec }: Backend, subject: Subject, size: Size): void {
  const limit = spec.limits?.gpusPerNamespace;
  if (limit === undefined || size.gpus === 0) return;
  const held = othersOfNamespace(backends, metadata.name, subject).reduce(
    (sum, { placement }) => sum + plan.parse(placement.details).size.gpus,
    0,
  );
  if (held + size.gpus <= limit) return;
  throw new TransientError(
    "QuotaExceeded",
    `waiting for room: EnvironmentBackend "${metadata.name}" allows a namespace ${limit} GPUs, and this one holds ${held}`,
  );
}
