import { describe, expect, test } from "vitest";
import { Api } from "../../kube/api.ts";
import { Connection } from "../../kube/connection.ts";
import { acquire, leases } from "../../kube/lease.ts";
import { api, eventually, newNamespace } from "./harness.ts";

/** `history` has what happened to the candidates, in order. */
async function election(context, durationSeconds) {
  const key = { namespace: (await newNamespace(context)).namespace, name: "lead" };
  const over = new AbortController();
  const [history, terms] = [[], []];
  context.onTestFinished(async () => {
    over.abort();
    await Promise.all(terms.map((term) => term.release()));
  });

  async function stand(identity, connection = Connection.load()) {
    const standingBy = (holder) => history.push(`${identity} waits for ${holder}`);
    const candidate = { api: new Api(connection), key, identity, durationSeconds, standingBy, failed() {} };
    const term = await acquire(candidate, over.signal);
    if (!term) return undefined;
    history.push(`${identity} leads`);
    terms.push(term);
    term.lost.catch(() => history.push(`${identity} stops`));
    return term;
  }
  const sees = (event) => eventually(() => expect(history).toContain(event));
  return { key, history, stand, sees, leaders: () => history.filter((each) => !each.includes("waits")) };
}

describe.concurrent("a Lease", () => {
  test("goes to one of five candidates at a time, and is handed on when it is released", async (context) => {
    const { stand, history, leaders, key } = await election(context, 3600);
    const waiting = new Map(["a", "b", "c", "d", "e"].map((name) => [name, stand(name).then((term) => [name, term])]));
    for (let turn = 1; waiting.size > 0; turn++) {
      const [name, term] = await Promise.race(waiting.values());
      waiting.delete(name);
      await eventually(() => expect(history.filter((each) => each.endsWith(`for ${name}`))).toHaveLength(waiting.size));
      expect(leaders()).toHaveLength(turn);
      await term.release();
    }
    expect((await api.get(leases, key)).spec).toMatchObject({ holderIdentity: "", leaseTransitions: 4 });
  });

  test("carries a note to the next holder, and to no later one", async (context) => {
    const { stand } = await election(context, 3600);
    await (await stand("a")).release("for b");
    expect([(await stand("b")).note, (await stand("b")).note]).toEqual(["for b", ""]);
  });

  test("is taken back at once by a restart of its holder", async (context) => {
    const { stand, history } = await election(context, 3600);
    await stand("a");
    await stand("a");
    expect(history).toEqual(["a leads", "a leads"]);
  });

  test("whose holder is cut off is given up before a standby takes it", async (context) => {
    const { stand, leaders } = await election(context, 3);
    const connection = Connection.load();
    await stand("a", connection);
    const { promise, reject } = Promise.withResolvers();
    promise.catch(() => {});
    connection.request = () => promise;
    await stand("b");
    reject(new Error("no answer"));
    expect(leaders()).toEqual(["a leads", "a stops", "b leads"]);
  });

  test("that is deleted is not free until its holder has stopped", async (context) => {
    const { stand, leaders, sees, key } = await election(context, 5);
    await stand("a");
    const standby = stand("b");
    await sees("b waits for a");
    await api.delete(leases, key);
    await standby;
    expect(leaders().slice(0, 3)).toEqual(["a leads", "a stops", "b leads"]);
  });

  test("is renewed, and never over another holder", async (context) => {
    const { stand, key } = await election(context, 60);
    const term = await stand("a");
    const { renewTime } = (await api.get(leases, key)).spec;
    await eventually(async () => expect((await api.get(leases, key)).spec.renewTime).not.toBe(renewTime));
    await api.patch(leases, key, { spec: { holderIdentity: "b" } });
    await expect(term.lost).rejects.toThrow("has another holder");
    await term.release();
    expect((await api.get(leases, key)).spec.holderIdentity).toBe("b");
  });
});
