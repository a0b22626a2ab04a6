import { parseTime } from "../../base/time.ts";
import { apiVersion, group } from "../../crds/names.ts";
import { ignoring, isApiError } from "../../kube/connection.ts";
import { leases } from "../../kube/lease.ts";
import * as kinds from "../../kube/resources.ts";
import type { Client } from "../client.ts";
import { roughly } from "./output.ts";
import { publishedProviders } from "./providers.ts";

export interface Finding {
  result: "ok" | "warning" | "failed" | "skipped";
  detail: string;
}

type Check = (subject: { client: Client; operatorNamespace: string }) => Promise<Finding[]>;

const found = (result: Finding["result"], detail: string): Finding[] => [{ result, detail }];
/** On top of a Lease's own duration, for the difference between this machine's clock and the operator's. */
const clockSlackMs = 60_000;

export const server: Check = async ({ client: { api } }) => {
  const { gitVersion } = await api.connection.request<{ gitVersion: string }>({ method: "GET", path: "/version" });
  return found("ok", `Kubernetes ${gitVersion} at ${api.connection.server}`);
};

const definitions: Check = async ({ client: { api } }) => {
  const served = await api.connection
    .request<{ resources: { name: string }[] }>({ method: "GET", path: `/apis/${apiVersion}` })
    .catch(ignoring(404));
  const missing = [kinds.environments, kinds.templates, kinds.backends, kinds.instances]
    .map(({ plural }) => plural)
    .filter((plural) => !served?.resources.some(({ name }) => name === plural));
  if (missing.length > 0) return found("failed", `${missing.join(", ")} missing; install or upgrade the Helm chart`);
  return found("ok", `${apiVersion} is served`);
};

const operator: Check = async ({ client: { api }, operatorNamespace: namespace }) => {
  const names = (await publishedProviders(api, namespace)).map(({ name }) => name).join(", ");
  const lease = await api.get(leases, { namespace, name: "environment-operator" }).catch((error: unknown) => {
    if (!isApiError(error, 403)) throw error;
    return "forbidden" as const;
  });
  if (lease === "forbidden") return found("skipped", `installed, with ${names}; an admin can see whether it runs now`);
  const { holderIdentity, renewTime, leaseDurationSeconds = 0 } = lease?.spec ?? {};
  const silentMs = Date.now() - (parseTime(renewTime) ?? 0);
  if (holderIdentity && silentMs < leaseDurationSeconds * 1000 + clockSlackMs)
    return found("ok", `${holderIdentity} is running, with ${names}`);
  const since = renewTime ? ` for ${roughly(silentMs)}` : "";
  return found("failed", `no operator has held the Lease${since}; see kubectl -n ${namespace} get pods`);
};

const storage: Check = async ({ client: { api } }) => {
  const { items } = await api.list(kinds.storageClasses);
  const usual = items.find(
    ({ metadata }) => metadata.annotations?.["storageclass.kubernetes.io/is-default-class"] === "true",
  );
  if (usual) return found("ok", `${usual.metadata.name} is the default`);
  if (items.length === 0)
    return found("failed", "there is no StorageClass, and a repo copy needs a volume; install a provisioner");
  const names = items.map(({ metadata }) => metadata.name).join(", ");
  return found("warning", `none is the default; --set provider.repoCopy.storage.className to one of ${names}`);
};

const needs: { verb: string; group: string; resource: string; subresource?: string }[] = [
  ...["get", "list", "watch", "create", "patch", "delete"].map((verb) => ({ verb, group, resource: "environments" })),
  { verb: "get", group, resource: "environmenttemplates" },
  { verb: "get", group: "", resource: "configmaps" },
  ...["exec", "portforward"].flatMap((subresource) => {
    return ["get", "create"].map((verb) => ({ verb, group: "", resource: "pods", subresource }));
  }),
  { verb: "get", group: "subresources.kubevirt.io", resource: "virtualmachineinstances", subresource: "portforward" },
];

const permissions: Check = async ({ client: { api, namespace } }) => {
  const path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
  const lacks = await Promise.all(
    needs.map(async (need) => {
      const body = { spec: { resourceAttributes: { namespace, ...need } } };
      const { status } = await api.connection.request<{ status: { allowed: boolean } }>({ method: "POST", path, body });
      return status.allowed ? [] : [`${need.verb} ${need.resource}${need.subresource ? `/${need.subresource}` : ""}`];
    }),
  );
  const missing = lacks.flat();
  if (missing.length === 0) return found("ok", `you have all that a user needs in namespace ${namespace}`);
  const what = missing.length === needs.length ? "use environments" : missing.join(", ");
  return found("failed", `in namespace ${namespace} you may not ${what}; ask for the role environment-operator-user`);
};

const backends: Check = async ({ client: { api, namespace } }) => {
  const { items } = await api.list(kinds.backends);
  const offered = items.filter(({ spec }) => spec.allowedNamespaces.some((each) => each === "*" || each === namespace));
  if (offered.length === 0) return found("ok", `none allows namespace ${namespace}, so it has no SSH hosts or VMs`);
  return offered.flatMap(({ metadata, status }) => {
    const ready = status?.conditions?.find(({ type }) => type === "Ready");
    const detail = `${metadata.name}: ${ready?.message ?? "the operator has not looked at it yet"}`;
    const isWhole = ready?.status === "True" && !status?.hosts?.some(({ reachable }) => !reachable);
    return found(isWhole ? "ok" : "warning", detail);
  });
};

export const checks: [name: string, check: Check][] = [
  ["CRDs", definitions],
  ["Operator", operator],
  ["Storage class", storage],
  ["Permissions", permissions],
  ["Back ends", backends],
];
