import { afterAll, beforeAll } from "vitest";
import { type Sshd, type SshdOptions, sshdStartTimeout, startSshd } from "./sshd.ts";

/** One machine for the tests of the enclosing suite, on which root has run `preparation`. */
export function useSshd(options?: SshdOptions, preparation = ":"): () => Sshd {
  let sshd: Sshd;
  beforeAll(async () => {
    sshd = await startSshd(options);
    await sshd.asRoot(preparation);
  }, sshdStartTimeout);
  afterAll(() => sshd?.stop());
  return () => sshd;
}
