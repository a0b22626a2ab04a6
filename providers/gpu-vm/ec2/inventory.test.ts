import { expect, test } from "vitest";
import { Inventory } from "./inventory.ts";

test("the instances of many spot requests are asked for within EC2's limit on filter values", async () => {
  const sizes = [];
  const account = {
    async list(_what, _paginate, { Filters: [{ Values }] }) {
      sizes.push(Values.length);
      return Values.map((InstanceId) => ({ InstanceId }));
    },
  };
  const all = Array.from({ length: 251 }, (_, index) => ({ InstanceId: `i-${index}` }));
  const inventory = new Inventory(account, { installation: "test" }, new AbortController().signal);
  expect(await inventory.replacements(all, all.slice(0, 1))).toEqual(all.slice(1));
  expect(sizes).toEqual([100, 100, 50]);
});
