import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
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

/** After `tsc`, whose entry point it replaces. */
export async function bundleWaysIn() {
  await Promise.all([bundleHost(), bundleSandbox()]);
}
