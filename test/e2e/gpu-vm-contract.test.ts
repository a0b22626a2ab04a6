import { describe } from "vitest";
import { finalizer } from "../../crds/names.ts";
import { Api } from "../../kube/api.ts";
import { gpuVmProvider } from "../../providers/gpu-vm/gpu-vm.ts";
import { kubevirt } from "../../providers/gpu-vm/kubevirt/kubevirt.ts";
import { ServedPorts } from "../../providers/served-ports.ts";
import { providerContract } from "../provider-contract.ts";
import { canHaveVms, demoVm } from "../vm/demo-vm.ts";
import { connectionTo } from "../connection-to.ts";
import { api, newNamespace } from "./harness.ts";

const backend = {
  metadata: { name: "contract", finalizers: [finalizer] },
  spec: { allowedNamespaces: ["*"], kubevirt: demoVm },
};
const backends = { all: () => [backend], get: () => backend, tenantsOf: () => [], reserve() {} };

describe.runIf(canHaveVms)("on KubeVirt", () => {
  providerContract("gpuVm", async (context) => {
    const space = await newNamespace(context);
    const { namespace } = space;

    /** Its keys are kept in the test's namespace, and so stay within reach when `vmApi` is not. */
    function providerOn(vmApi) {
      const kinds = { kubevirt: () => kubevirt(vmApi, new ServedPorts(vmApi)) };
      const provider = gpuVmProvider({ api, namespace, installation: "contract", backends, kinds });
      context.onTestFinished(() => provider.close());
      return provider;
    }

    return {
      namespace,
      options: { image: "light" },
      newProvider: () => providerOn(api),
      removeStorage: () => space.kubectl("delete", "virtualmachines", "--all"),
      // Nothing listens on port 1.
      whileUnreachable(_, check) {
        return check(providerOn(new Api(connectionTo(1))));
      },
    };
  });
});
