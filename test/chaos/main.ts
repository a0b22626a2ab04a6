import { Command, InvalidArgumentError } from "commander";
import { Api } from "../../kube/api.ts";
import { Connection } from "../../kube/connection.ts";
import { startTestCluster } from "../cluster/test-cluster.ts";
import { type Plan, runCampaign } from "./campaign.ts";
import { canInjectFaults } from "./node.ts";

function positive(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError("It must be a whole number from 1 to 999999.");
  return Number(text);
}

const plan = new Command("npm run chaos --")
  .description("Run environments through their lives under faults, on a cluster of their own.")
  .option("--seed <number>", "chooses the lives and the faults", positive, 1)
  .option("--lifecycles <number>", "how many environments to run", positive, 1000)
  .option("--parallel <number>", "the most at once", positive, 40)
  .parse()
  .opts<Plan>();

await using cluster = await startTestCluster();
Object.assign(process.env, cluster.env);
if (!(await canInjectFaults())) throw new Error("The campaign needs the Linux path: see docs/embedded-cluster.md");
const began = performance.now();
const seconds = (): number => Math.round((performance.now() - began) / 1000);
const note = (line: string): void => console.error(`${String(seconds()).padStart(5)} s  ${line}`);
const { counts, violations } = await runCampaign(new Api(Connection.load()), plan, note);

for (const what of Object.keys(counts).sort()) console.log(`${String(counts[what]).padStart(7)}  ${what}`);
for (const violation of violations) console.log(`VIOLATION ${violation}`);
console.log(`Seed ${plan.seed}: ${violations.length} violations in ${seconds()} s.`);
process.exitCode = violations.length > 0 ? 1 : 0;
