import { randomBytes } from "node:crypto";
import { startSshHost } from "../cluster/ssh-host.ts";
import { api, kinds, kubectl, newNamespace, onDemoPod, servicesImage } from "./harness.ts";

export const onDemoHost = (script) =>
  onDemoPod("ssh-host=demo-ssh", "runuser", "-u", "dev", "--", "sh", "-ec", `cd; ${script}`);
export const demoHost = (more) => ({ provider: { sshHost: { backendName: "demo-ssh", ...more } } });

/** A namespace with an SSH host and a back end of its own, for tests that break them. */
export async function namespaceWithHost(context) {
  const space = await newNamespace(context);
  const name = `ssh-${randomBytes(4).toString("hex")}`;
  const inDemo = (...words) => kubectl("-n", "envop-demo", ...words);
  const host = await startSshHost(name, await servicesImage());
  context.onTestFinished(async () => {
    // Abandoning first lets the environments go even if the test left the host broken.
    await space.kubectl("annotate", "env", "--all", "--overwrite", `envop.dev/abandon=${new Date().toISOString()}`);
    await space.kubectl("delete", "env", "--all");
    await kubectl(
      "delete",
      "deploy,service,pvc,secret,environmentbackend",
      "-A",
      "-l",
      `ssh-host=${name}`,
      "--wait=false",
    );
  });
  await inDemo("rollout", "status", `deploy/${name}`);
  await host.offer([space.namespace]);
  return {
    space,
    name,
    spec: { provider: { sshHost: { backendName: name } }, unsavedWork: "Discard" },
    backend: () => api.get(kinds.backends, { name }),
    // Through kubectl, since a script that stops every process would stop the shell that a Host puts around it.
    asRoot: (script) => inDemo("exec", `deploy/${name}`, "--", "sh", "-ec", script),
    reboot: () => inDemo("delete", "pod", "-l", `ssh-host=${name}`),
    unplug: () => inDemo("delete", "deploy", name, "--cascade=foreground"),
  };
}

export const tracesOf = (instance) => onDemoHost(`{ ls -A envop; cat .ssh/authorized_keys; } | grep ${instance} || :`);
