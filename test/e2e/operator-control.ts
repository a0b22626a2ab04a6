import { leases } from "../../kube/lease.ts";
import { ignoring } from "../../kube/connection.ts";
import * as installed from "../cluster/operator.ts";
import { api } from "./harness.ts";

function exclusive(work) {
  return (...words) => {
    if (process.env.ENVOP_TEST_EXCLUSIVE) return work(...words);
    throw new Error("Other files are using this operator; move the test to a file named *.exclusive.test.ts");
  };
}

export const operatorIsUp = () => installed.rolledOut(api);
export const operatorLog = () =>
  installed.kubectlOnOperator("logs", `--selector=${installed.operatorSelector}`, "--tail=-1");
export const setValues = exclusive((values) => installed.setValues(api, values));
export const writesSoFar = exclusive(installed.writesSoFar);
export const withoutOperator = exclusive((meanwhile) => installed.whileStopped(api, meanwhile).finally(operatorIsUp));

/**
 * Resolves to a function that kills the leader, so that nothing is tidied up. With `release: false`, its successor must
 * wait for the Lease to run out.
 */
export const operatorKiller = exclusive(async ({ onTestFinished }) => {
  const killer = await installed.startKiller(api);
  onTestFinished(() => killer[Symbol.asyncDispose]());
  return async ({ release = true } = {}) => {
    const lease = await killer.killLeader();
    if (release) await releaseUnlessTaken(lease);
    await operatorIsUp();
  };
});

async function releaseUnlessTaken({ spec: { acquireTime } }) {
  const lease = await api.get(leases, installed.operator);
  if (lease.spec.acquireTime !== acquireTime) return;
  await api.replace(leases, { ...lease, spec: { ...lease.spec, holderIdentity: "" } }).catch(ignoring(409));
}
