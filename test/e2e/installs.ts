import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { cp, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { projectDir } from "../cluster/paths.ts";

const exec = promisify(execFile);
const ownEnv = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(cache|registry)$)/.test(name)));

/** Runs npm as a user's shell would, with none of the checkout's programs or npm's variables. */
function npm(cwd, ...words) {
  const others = process.env.PATH.split(delimiter).filter((folder) => !folder.startsWith(projectDir));
  const env = { ...ownEnv(), PATH: others.join(delimiter) };
  return exec("npm", [...words, "--prefer-offline", "--no-audit", "--no-fund", "--loglevel=error"], { cwd, env });
}

/** A copy of the working tree in a folder outside the checkout, and the ways to install the package from it. */
export async function packageSource() {
  const directory = await mkdtemp(join(tmpdir(), "envop-package-"));
  const source = join(directory, "source");
  const { stdout } = await exec("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: projectDir,
  });
  for (const file of stdout.split("\0").filter((each) => each && existsSync(join(projectDir, each))))
    await cp(join(projectDir, file), join(source, file));
  // Npm installs every development dependency to build from git. These take long, and play no part in it.
  const manifest = JSON.parse(await readFile(join(source, "package.json"), "utf8"));
  for (const name of Object.keys(manifest.devDependencies))
    if (/^ox|^vitest$|testcontainers/.test(name)) delete manifest.devDependencies[name];
  await writeFile(join(source, "package.json"), JSON.stringify(manifest));
  const git = (...words) =>
    exec("git", ["-c", "user.name=test", "-c", "user.email=test@example.invalid", ...words], { cwd: source });
  await git("init", "--quiet");
  await git("add", "--all");
  await git("commit", "--quiet", "--no-gpg-sign", "--message=The working tree");

  return {
    gitUrl: `git+${pathToFileURL(source).href}`,
    async pack() {
      await symlink(join(projectDir, "node_modules"), join(source, "node_modules"));
      const { stdout: said } = await npm(source, "pack", "--pack-destination", directory);
      return join(directory, said.trim().split("\n").at(-1));
    },
    /** A new project that depends on `spec`, with the example provider in its folder `provider`. */
    async install(name, spec) {
      const cwd = join(directory, name);
      await mkdir(cwd);
      await writeFile(join(cwd, "package.json"), JSON.stringify({ type: "module" }));
      await npm(cwd, "install", spec);
      await cp(join(projectDir, "examples/provider-build-box"), join(cwd, "provider"), { recursive: true });
      const env = { ...process.env, PATH: `${join(cwd, "node_modules/.bin")}${delimiter}${process.env.PATH}` };
      const run = (program, words, more = {}) =>
        exec(program, words, { cwd, env: { ...env, ...more } }).then(
          (result) => ({ code: 0, ...result }),
          (failure) => failure,
        );
      return { cwd, env, run };
    },
    remove: () => rm(directory, { recursive: true, force: true }),
  };
}
