import { describe } from "vitest";
import { sshHost } from "../../providers/host/ssh/ssh-host.ts";
import { useSshd } from "./sshd/use-sshd.ts";
import { hostSuite } from "./suite.ts";

function suiteOn(sshd, account, parts) {
  const target = () => sshd().target(account);
  hostSuite({ kind: "ssh", connect: () => sshHost(target()), target, parts });
}

describe("OpenSSH", () => {
  const sshd = useSshd();
  describe("with bash", () => suiteOn(sshd, "dev"));
  describe("with tcsh and a banner", () => suiteOn(sshd, "tcsh", ["commands", "files"]));
  describe("with fish and a banner", () => suiteOn(sshd, "fish", ["commands"]));
});

describe.for([
  ["bash", "ln -sf bash /bin/sh"],
  ["busybox", "ln -sf busybox /bin/sh; busybox --install -s /usr/local/bin"],
])("OpenSSH with no SFTP, where sh is %s", ([, preparation]) => {
  suiteOn(useSshd({ sftp: false }, preparation), "dev", ["commands", "watchdog", "files"]);
});
