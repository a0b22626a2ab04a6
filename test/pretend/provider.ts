// A provider module with no machines, for counts that no node could hold. It runs in the operator's pod.
import { defineEnvironmentProvider, type ExecResult, Host, z } from "../../kit/index.ts";

/** What the workspace's scripts print for an empty root that nobody touches. The rest print nothing. */
const answers = new Map([
  ["open_workspace", "empty\n"],
  ["stop_and_find_unsaved", "clean\n"],
]);

function refuse(): never {
  throw new Error("this provider can only pretend to run the workspace's scripts");
}

class PretendHost extends Host {
  override async exec(command: string[]): Promise<ExecResult> {
    return { code: 0, stdout: command.map((word) => answers.get(word) ?? "").join(""), stderr: "" };
  }
}

const name = "pretend";

export default defineEnvironmentProvider({
  name,
  label: "No machine",
  ownsRoot: true,
  options: z.object({}),
  place: async () => ({ resources: [], details: {} }),
  async provision({ mark: { instance } }) {
    const [root, home] = [`/${instance}/repo`, `/${instance}/home`];
    const directories = { root, home, stateDirectory: `/${instance}/state`, runDirectory: `/${instance}/run` };
    return {
      provider: name,
      ...directories,
      writeRoots: [root, home],
      managed: true,
      persistent: false,
      persisted: { instance },
    };
  },
  reconnect: async () => ({ state: "present", running: true }),
  connect: () => new PretendHost({ kind: "local", name, persistent: false, start: refuse, connect: refuse }),
  suspend: async () => {},
  destroy: async () => {},
  list: async () => [],
});
