import { Api } from "../../kube/api.ts";
import { Machines } from "../../providers/repo-copy/machines.ts";
import { repoCopy } from "../../providers/repo-copy/repo-copy.ts";
import { providerContract } from "../provider-contract.ts";
import { connectionTo } from "../connection-to.ts";
import { api, newNamespace } from "./harness.ts";

providerContract("repoCopy", async (context) => {
  const space = await newNamespace(context);
  const over = new AbortController();
  context.onTestFinished(() => over.abort());
  return {
    namespace: space.namespace,
    options: {},
    async newProvider() {
      const machines = new Machines(api);
      await machines.start(over.signal, console.error);
      return repoCopy(machines, process.env.WORKSPACE_IMAGE);
    },
    removeStorage: () => space.kubectl("delete", "pod,pvc", "--all"),
    // Nothing listens on port 1.
    whileUnreachable(_, check) {
      return check(repoCopy(new Machines(new Api(connectionTo(1))), process.env.WORKSPACE_IMAGE));
    },
  };
});
