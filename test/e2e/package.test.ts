import { readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { projectDir } from "../cluster/paths.ts";
import { newNamespace } from "./harness.ts";
import { packageSource } from "./installs.ts";

const program = `
import { Client, type Environment } from "environment-operator";

const [namespace, name = ""] = process.argv.slice(2);
await using environment = new Client({ namespace }).environment(name);
const { status }: Environment = await environment.get();
const host = await environment.connect();
const { stdout } = await host.exec(["echo", "library"], { signal: AbortSignal.timeout(300_000) });
console.log(status?.phase, stdout.trim());
// @ts-expect-error: the types are real, and not "any".
const phase: number | undefined = status?.phase;
`;
const tsconfig = {
  compilerOptions: {
    module: "nodenext",
    target: "esnext",
    lib: ["esnext"],
    types: ["node"],
    strict: true,
    skipLibCheck: false,
    rewriteRelativeImportExtensions: true,
    outDir: "out",
  },
};

// npm packs what it has cloned, so this covers the tarball's contents too. provider-module.exclusive installs one.
describe("installed from a git URL", () => {
  let project;
  beforeAll(async () => {
    const source = await packageSource();
    project = await source.install("project", source.gitUrl);
    return source.remove;
  }, 840_000);

  test("the plugin and the typed library run commands in a new environment", async (context) => {
    const { namespace } = await newNamespace(context);
    const plugin = (verb, ...words) => project.run("kubectl", ["env", verb, "-n", namespace, ...words]);
    expect(await plugin("create", "first")).toMatchObject({ code: 0 });
    expect(await plugin("exec", "first", "--", "pwd")).toMatchObject({ code: 0, stdout: "/workspace/repo\n" });

    await writeFile(join(project.cwd, "main.ts"), program);
    await writeFile(join(project.cwd, "tsconfig.json"), JSON.stringify(tsconfig));
    // This checks the example provider and its tests against the kit's types, too.
    expect(await project.run(join(projectDir, "node_modules/.bin/tsc"), [])).toMatchObject({ stdout: "", code: 0 });
    expect(await project.run("node", ["out/main.js", namespace, "first"])).toMatchObject({
      stdout: "Ready library\n",
      code: 0,
    });
  });

  test("only types are installed beside it, and the operator's bin runs", async () => {
    const installed = (await readdir(join(project.cwd, "node_modules"))).filter((name) => !name.startsWith("."));
    expect(installed.sort()).toEqual(["@types", "environment-operator", "undici-types", "zod"]);
    expect((await project.run("environment-operator", ["crds"])).stdout).toContain("name: environments.envop.dev");
  });

  test.for(["kubectl-env", "kubectl_complete-env", "environment-operator"])(
    "%s turns an old Node away",
    async (bin) => {
      // As text, 8 would come after 26.
      for (const version of ["25.9.0", "8.17.0"]) {
        const pretence = `Object.defineProperty(process.versions,'node',{value:'${version}'})`;
        expect(
          await project.run(bin, ["--help"], { NODE_OPTIONS: `--import=data:text/javascript,${pretence}` }),
        ).toMatchObject({
          code: 1,
          stdout: "",
          stderr: expect.stringMatching(/^\S+ needs Node 26 or later, .*nodejs\.org.*\n$/),
        });
      }
    },
  );
});
