import type { Handle } from "../crds/environment-status.ts";
import type { Environment } from "../crds/environment.ts";
import type { Api } from "../kube/api.ts";
import { viaVirtApi } from "../providers/gpu-vm/kubevirt/port-forward.ts";
import { fingerprintOf } from "../providers/host/ssh/public-key.ts";
import { type OpenRoute, openRoute, sshRoute } from "../providers/ssh-access/route.ts";
import { ownIdentity } from "./identity.ts";
import { viaService } from "./service-tunnel.ts";

type Authorize = (publicKey: string, isAuthorized: (environment: Environment) => boolean) => Promise<void>;

/** Logs in with the user's own key, having it authorized first if it is not. */
export async function overSsh(
  api: Api,
  environment: Environment,
  handle: Handle,
  authorize: Authorize,
): Promise<OpenRoute> {
  const { privateKey, publicKey } = await ownIdentity();
  const isAuthorized = ({ status }: Environment): boolean =>
    status?.authorizedKeys?.includes(fingerprintOf(publicKey)) ?? false;
  if (!isAuthorized(environment)) await authorize(publicKey, isAuthorized);
  // A jump host is not ours to add keys to, so the user's agent must have one for it.
  const route = sshRoute.parse(handle.persisted.ssh);
  const auth = { privateKeys: [privateKey], agent: route.jumpHost && process.env.SSH_AUTH_SOCK };
  const { virtualMachineInstance: vm } = route;
  return openRoute(route, auth, (login) => (vm ? viaVirtApi(api.connection, vm, login.port) : viaService(api, login)));
}
