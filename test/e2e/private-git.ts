import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { execIn } from "../cluster/pod-exec.ts";
import { api, eventually, kinds, run, runningPod, servicesImage } from "./harness.ts";

/** Runs test/git-server in a pod. `populate(root, urls)` makes the repositories in a local directory. */
export async function startPrivateGit(populate) {
  const image = await servicesImage();
  const { metadata } = await api.create(kinds.pods, {
    metadata: { namespace: "default", generateName: "private-git-" },
    spec: {
      terminationGracePeriodSeconds: 0,
      containers: [{ name: "git", image, command: ["catatonit", "-P"], resources: { requests: { cpu: "50m" } } }],
    },
  });
  const inPod = (script, input) => execIn(api, metadata, ["sh", "-ec", script], input);
  const send = async (from, to) =>
    inPod(`mkdir -p ${to}; tar -C ${to} -x`, (await run("tar", ["-C", from, "-c", "."])).bytes);
  const { podIP } = (await runningPod(metadata)).status;

  await send("test/git-server", "/servers");
  await inPod(
    `node /servers/main.ts --root /repos --state /state --name ${podIP} --listen 0.0.0.0 --http 80 --https 443 --ssh 22 --git 9418 >/log 2>&1 </dev/null &`,
  );
  const { urls, secrets } = await eventually(async () => JSON.parse(await inPod("cat /state/access.json")));
  const root = mkdtempSync(`${tmpdir()}/envop-repos-`);
  const made = populate(root, urls);
  await send(root, "/repos");
  rmSync(root, { recursive: true });

  const count = (prefix) =>
    `fetch("http://127.0.0.1/requests?prefix=${prefix}").then((r) => r.json()).then((r) => console.log(String(r.fetches)))`;
  return {
    ...made,
    address: podIP,
    urls,
    secrets,
    inPod,
    fetches: async (prefix) => Number(await inPod(`node -e '${count(prefix)}'`)),
    stop: () => api.delete(kinds.pods, metadata),
  };
}
