import { operator } from "../cluster/operator.ts";
import { api } from "./harness.ts";

export const operatorAccount = `system:serviceaccount:${operator.namespace}:${operator.name}`;

/** Those of `requests`, each as "verb resource.group/subresource", that RBAC allows. With no namespace: in all. */
export async function allowed(user, namespace, requests) {
  const answers = requests.map(async (request) => {
    const [, verb, resource, group, subresource] = /^(\w+) (\w+)\.?([^/]*)\/?(.*)$/.exec(request);
    const { status } = await api.connection.request({
      method: "POST",
      path: "/apis/authorization.k8s.io/v1/subjectaccessreviews",
      body: { spec: { user, resourceAttributes: { namespace, verb, resource, group, subresource } } },
    });
    return status.allowed ? [request] : [];
  });
  return (await Promise.all(answers)).flat();
}
