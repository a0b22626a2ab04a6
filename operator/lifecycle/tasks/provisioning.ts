import { messageOf, PermanentError } from "../../../base/errors.ts";
import type { Instance, InstanceSpec } from "../../../crds/instance.ts";
import { isNamespaceGone } from "../../../kube/connection.ts";
import { keyOf } from "../../../kube/resources.ts";
import type { JobCall } from "../jobs.ts";
import type { Outcome } from "../world.ts";
import { causeOf, persist } from "./persist.ts";
import type { Services } from "./services.ts";

/** A mistyped host looks like one that is down, and must not take until the deadline to fail. */
const gitPatienceMs = 45_000;

/** A machine that has died this often, and has never been Ready, is not going to be. */
const mostDeaths = 3;

function patienceWith({ life }: InstanceSpec): (error: unknown) => number {
  let deaths = 0;
  return (error) => {
    const { reason } = causeOf(error);
    if (error instanceof PermanentError || (reason === "MachineDied" && !life.firstReadyAt && ++deaths === mostDeaths))
      return 0;
    return reason === "GitUnreachable" ? gitPatienceMs : Infinity;
  };
}

/** Turns a failure into an outcome, and stores the transcript however the work ends. Of spares, only the telling ones. */
export async function provisioning(
  services: Services,
  instance: Instance,
  call: JobCall,
  work: () => Promise<Outcome>,
): Promise<Outcome> {
  const provider = services.providers.find(({ name }) => name === instance.spec.provider);
  let isWorthReading = !instance.spec.spare;
  try {
    const outcome = await persist(call, work, patienceWith(instance.spec), provider?.longestRetryGapMs);
    isWorthReading ||= call.progress.hasStep("setup");
    return outcome;
  } catch (error) {
    call.signal.throwIfAborted();
    isWorthReading = true;
    const { reason, message } = causeOf(error);
    const failure = { reason, message: call.progress.clean(message).slice(0, 4096).toWellFormed() };
    call.progress.transcript.add(`${reason}: ${failure.message}`);
    return { is: "failed", failure };
  } finally {
    if (isWorthReading) await saveTranscript(services, instance, call);
  }
}

export async function saveTranscript({ transcripts, log }: Services, instance: Instance, call: JobCall): Promise<void> {
  await transcripts.append(instance, call.progress.transcript).catch((error: unknown) => {
    if (isNamespaceGone(error)) return;
    log.warn({ name: keyOf(instance.spec.owner) }, `the transcript was not stored: ${messageOf(error)}`);
  });
}
