// Usage: node build.ts [FOLDER]    Bundles the programs, the library and the kit, by default into dist/.
import { existsSync, readdirSync } from "node:fs";
import { cp, glob, rm, writeFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { build, type Plugin } from "esbuild";
import manifest from "./package.json" with { type: "json" };

const outdir = process.argv[2] ?? "dist";

/**
 * KubeConfig imports the library's generated client and its HTTP stack, for methods that we never call. Loading them
 * would be most of the time that a kubectl env command takes to start.
 */
const withoutGeneratedClient: Plugin = {
  name: "without-generated-client",
  setup(bundler) {
    bundler.onResolve({ filter: /^undici$|\/gen\// }, ({ path, importer }) => {
      return importer.includes("@kubernetes/client-node") ? { path, namespace: "unused" } : undefined;
    });
    bundler.onLoad({ filter: /^/, namespace: "unused" }, () => ({ contents: "module.exports = {};" }));
  },
};

/** Importing one of Node's modules reads every export, and node:http has one that loads all of undici. */
const withLazyBuiltins: Plugin = {
  name: "with-lazy-builtins",
  setup(bundler) {
    bundler.onResolve({ filter: /^[a-z]/ }, ({ path, kind }) => {
      return isBuiltin(path) && kind === "import-statement" ? { path, namespace: "builtin" } : undefined;
    });
    bundler.onLoad({ filter: /^/, namespace: "builtin" }, ({ path }) => {
      return { contents: `module.exports = process.getBuiltinModule("${path}");` };
    });
  },
};

function bundle(entryPoints: Record<string, string>, chunkPrefix: string, ...plugins: Plugin[]): Promise<unknown> {
  return build({
    entryPoints,
    outdir,
    chunkNames: `${chunkPrefix}-[name]-[hash]`,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node26",
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    // Bundled CommonJS libraries still call require for Node's own modules.
    banner: {
      js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);',
    },
    // ssh2 looks for an optional native module, and for a Windows helper beside itself.
    external: ["cpu-features", "*.node"],
    define: { __dirname: "import.meta.dirname" },
    plugins: [withoutGeneratedClient, ...plugins],
    logLevel: "warning",
  });
}

/** An old Node must be able to parse it, and so to say that it is too old before it sees any other file. */
function launcher(name: string, entry: string, words: string[] = []): Promise<void> {
  const oldest = manifest.engines.node.replace(">=", "");
  const text = `#!/usr/bin/env node
if (process.versions.node.localeCompare("${oldest}", "en", { numeric: true }) < 0) {
  console.error("${name} needs Node ${oldest} or later, not " + process.version + ": get it from https://nodejs.org/en/download, or run nvm install ${oldest}");
  process.exit(1);
}
process.getBuiltinModule("node:module").enableCompileCache();
process.argv.splice(2, 0, ...${JSON.stringify(words)});
import("./${entry}.js");
`;
  return writeFile(join(outdir, `${name}.js`), text, { mode: 0o755 });
}

if (process.argv[2] && existsSync(outdir) && readdirSync(outdir).length > 0 && !existsSync(join(outdir, "plugin.js"))) {
  throw new Error(`${outdir} holds files that are not a build's; name a new or empty folder`);
}
await rm(outdir, { recursive: true, force: true });
// Entries that are bundled together load what any of them uses of a shared library.
await Promise.all([
  bundle({ operator: "operator/main.ts", "source-cache": "operator/source-cache/main.ts" }, "operator"),
  bundle({ plugin: "client/plugin/main.ts" }, "plugin", withLazyBuiltins),
  bundle({ index: "client/index.ts", kit: "kit/index.ts", testing: "kit/testing/index.ts" }, "library"),
]);
await launcher("kubectl-env", "plugin");
await launcher("kubectl_complete-env", "plugin", ["__complete"]);
await launcher("environment-operator", "operator");
for await (const folder of glob("providers/*/scripts")) await cp(folder, join(outdir, "scripts"), { recursive: true });
// A package can import itself by name. So in the image, a provider module below /app finds the kit with nothing installed.
const self = { name: manifest.name, type: "module", exports: { "./kit": "./kit.js", "./kit/testing": "./testing.js" } };
await writeFile(join(outdir, "package.json"), JSON.stringify(self));
