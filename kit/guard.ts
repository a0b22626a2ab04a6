import * as z from "zod";
import { PermanentError, TransientError } from "../base/errors.ts";
import { type Handle, summary } from "../crds/environment-status.ts";
import type { Provider, Subject } from "../providers/provider.ts";
import { baseUrl, handleOf, markedResources, placement, presenceOf } from "./answers.ts";
import { describeIssues } from "./issues.ts";
import type { EnvironmentProvider } from "./module.ts";

/** A module's provider as the operator calls it: the options are checked on the way in, and the answers on the way out. */
export function guarded(provider: EnvironmentProvider): Provider {
  const { name, label, ownsRoot, wakeTimeoutMs, longestRetryGapMs } = provider;
  const handle = handleOf(provider);
  const presence = presenceOf(handle);
  const bare = (subject: Subject): Subject => ({ ...subject, options: undefined });

  async function withOptions(subject: Subject): Promise<Subject> {
    const { data, error } = await provider.options.safeParseAsync(subject.options);
    if (!error) return { ...subject, options: data };
    const problems = describeIssues("spec.provider.plugin.options", error);
    throw new PermanentError("Rejected", `${problems}; kubectl env providers shows what "${name}" takes`);
  }

  function checked<T>(what: string, schema: z.ZodType<T>, answer: unknown, Failure = PermanentError): T {
    const result = schema.safeParse(answer);
    if (result.success) return result.data;
    const problems = describeIssues(what, result.error);
    throw new Failure("Rejected", `provider "${name}" gave a bad answer (${problems}); its module must be mended`);
  }

  const [summarize, authorize, expose] = [
    provider.summarize?.bind(provider),
    provider.authorize?.bind(provider),
    provider.expose?.bind(provider),
  ];
  return {
    name,
    label,
    ownsRoot,
    wakeTimeoutMs,
    longestRetryGapMs,
    options: z.unknown(),
    place: async (subject, call) =>
      checked("placement", placement, await provider.place(await withOptions(subject), call)),
    async provision(subject, call) {
      // Scripts run by a foreseen handle too. A bad one is only passed over, and the final one is what gets refused.
      const foresee = (foreseen: Handle): void => {
        const { data } = handle.safeParse(foreseen);
        if (data) call.foresee?.(data);
      };
      return checked("handle", handle, await provider.provision(await withOptions(subject), { ...call, foresee }));
    },
    // An answer that cannot be read says nothing of the machine.
    reconnect: async (subject, call) =>
      checked("presence", presence, await provider.reconnect(bare(subject), call), TransientError),
    connect: (subject, made) => provider.connect(bare(subject), made),
    suspend: async (subject, call) => provider.suspend(bare(subject), call),
    destroy: async (subject, call) => provider.destroy(bare(subject), call),
    list: async (installation, call) => checked("list", markedResources, await provider.list(installation, call)),
    summarize:
      summarize && (async (subject, call) => checked("summary", summary, await summarize(bare(subject), call))),
    authorize: authorize && (async (subject, keys, call) => authorize(bare(subject), keys, call)),
    expose: expose && (async (subject, call) => checked("url", baseUrl, await expose(bare(subject), call))),
    onChange: provider.onChange?.bind(provider),
  };
}
