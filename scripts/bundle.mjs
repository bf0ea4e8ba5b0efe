import { execFileSync } from "node:child_process";
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { sep } from "node:path";
import { build } from "esbuild";
import { withFastSpreads } from "./fast-spreads.mjs";

// Node takes longer to find and load hundreds of modules than to run them, so the ways in are bundled. Only our own
// code is: every package is loaded from node_modules, where its user can update or patch it.

const CHILD = "dist/child";

/** Nothing is minified, so a stack trace has our names and an uncaught error prints a line that can be read. */
async function bundle(options) {
  const { metafile } = await build({
    bundle: true,
    platform: "node",
    packages: "external",
    metafile: true,
    ...options,
  });
  for (const file of Object.keys(metafile.outputs)) writeFileSync(file, withFastSpreads(readFileSync(file, "utf8")));
  return metafile.outputs;
}

async function bundleHost() {
  const outputs = await bundle({
    entryPoints: { index: "src/index.ts", "cli/main": "src/interfaces/cli/main.ts" },
    outdir: "dist",
    format: "esm",
    splitting: true,
    chunkNames: "chunks/[name]-[hash]",
  });
  appendFileSync("dist/bundled.js", `export const { ${outputs["dist/index.js"].exports.join(", ")} } = installed();\n`);
}

/** As CommonJS, which spares both of a sandbox's threads the start of Node's loader of ES modules. */
async function bundleSandbox() {
  await bundle({
    entryPoints: ["child", "task", "thread"].map((name) => `src/sandbox/${name}.ts`),
    outdir: CHILD,
    format: "cjs",
    define: { "import.meta.url": "__filename", "import.meta.dirname": "__dirname" },
  });
  writeFileSync(`${CHILD}/package.json`, '{ "type": "commonjs" }\n');
  const script = `import("./dist/sandbox/code-cache.js").then(({ writeCache }) => writeCache("${CHILD}/thread.js"))`;
  execFileSync(process.execPath, ["-e", script], { env: {}, stdio: "inherit" });
}

/**
 * Next.js and its like deploy only the files that they can see the library use. This module, which nothing ever loads,
 * shows them those that it forks, reads or requires in other ways.
 */
function listForTracers() {
  const stores = readdirSync("src/ledger/stores", { recursive: true }).filter((file) => /\.(lua|sql)$/.test(file));
  const modules = [
    ...["child", "task", "thread"].map((name) => `./child/${name}.js`),
    "./ledger/stores/lmdb-child.js",
    "@js-joda/core",
    "@js-joda/timezone",
  ];
  // LMDB's addon is in a package for each platform, of which only one is installed.
  const { optionalDependencies } = JSON.parse(readFileSync("node_modules/lmdb/package.json", "utf8"));
  const addons = Object.keys(optionalDependencies).flatMap((name) =>
    ["", "/node.napi.node", "/node.napi.glibc.node", "/node.napi.musl.node"].map((file) => name + file),
  );
  const lines = [
    'import { createRequire } from "node:module";',
    "const require = createRequire(import.meta.url);",
    ...modules.map((name) => `require("${name}");`),
    ...addons.map((name) => `try { require("${name}"); } catch {}`),
    ...stores.map((file) => `new URL("./ledger/stores/${file.replaceAll(sep, "/")}", import.meta.url);`),
  ];
  writeFileSync("dist/traced.js", `${lines.join("\n")}\n`);
  appendFileSync("dist/index.js", '() => import("./traced.js");\n');
}

/** After `tsc`, whose entry point it replaces. */
export async function bundleWaysIn() {
  await Promise.all([bundleHost(), bundleSandbox()]);
  listForTracers();
}
