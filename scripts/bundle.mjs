import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { relative, resolve, sep } from "node:path";
import { build } from "esbuild";

// Node takes longer to find and load hundreds of modules than to run them, so the ways in are bundled.

/** The small packages that most starts need. Any other is loaded from node_modules, where its user can update it. */
const INLINED = ["commander", "csv-parse", "msgpackr", "nact", "piscina", "stemmer"];
/** These load in two thirds of the time by `require`. */
const REQUIRED = ["bullmq", "ioredis", "jiti", "lmdb"];
const SHARED_BY_COMMANDS = ["cli/report", "cli/store"];
const CHILD = "dist/child";

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

const bundle = (options) =>
  build({
    bundle: true,
    platform: "node",
    metafile: true,
    // Names are kept, for stack traces.
    minifyWhitespace: true,
    lineLimit: 160,
    // Piscina loads the last only to lower a thread's priority.
    external: [...Object.keys(dependencies).filter((name) => !INLINED.includes(name)), "@napi-rs/nice"],
    alias: { "msgpackr-extract": "./src/data/string-extractor.ts" },
    ...options,
  });

/**
 * A chunk holds what the same entries import. So each lazy module is made to import all that is loaded by then: the
 * library, which becomes one chunk, and what the commands share, which becomes another.
 */
const fewChunks = {
  name: "few-chunks",
  setup(builder) {
    builder.onResolve({ filter: /\.ts$/ }, ({ kind, path, resolveDir }) =>
      kind === "dynamic-import" ? { path: resolve(resolveDir, path), namespace: "lazy" } : undefined,
    );
    builder.onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => {
      const isOfCommands = ["cli", "files", "mcp"].includes(relative("src", path).split(sep)[0]);
      const loaded = ["index", ...(isOfCommands ? SHARED_BY_COMMANDS : [])].map((name) => `import "./src/${name}.ts";`);
      const from = `from ${JSON.stringify(path)}`;
      const exported = `import * as all ${from}; export * ${from}; export default all.default;`;
      return { contents: loaded.join("") + exported, resolveDir: "." };
    });
  },
};

const requiring = {
  name: "requiring",
  setup(builder) {
    builder.onResolve({ filter: new RegExp(`^(${REQUIRED.join("|")})$`) }, ({ path, namespace }) =>
      namespace === "required" ? { path, external: true } : { path, namespace: "required" },
    );
    builder.onLoad({ filter: /./, namespace: "required" }, ({ path }) => ({
      // The import never runs. It is for tools that trace which files to deploy, and cannot see a bundle's `require`.
      contents: `module.exports = require("${path}") ?? import("${path}");`,
    }));
  },
};

const bundleHost = () =>
  bundle({
    entryPoints: ["src/index.ts", "src/cli/main.ts"],
    outdir: "dist",
    format: "esm",
    splitting: true,
    chunkNames: "chunks/[name]-[hash]",
    plugins: [fewChunks, requiring],
    // Most lazy modules have no default export.
    logOverride: { "import-is-undefined": "silent" },
    // For the packages that are CommonJS.
    banner: {
      js: 'import { createRequire as requireFor } from "node:module"; const require = requireFor(import.meta.url);',
    },
  });

/** As CommonJS, which spares both of a sandbox's threads the start of Node's loader of ES modules. */
async function bundleSandbox() {
  const built = await bundle({
    entryPoints: {
      child: "src/sandbox/child.ts",
      // Piscina starts its threads from the file of this name beside it.
      worker: "node_modules/piscina/dist/worker.js",
      task: "src/sandbox/task.ts",
      thread: "src/sandbox/thread.ts",
    },
    outdir: CHILD,
    format: "cjs",
    define: { "import.meta.url": "__filename", "import.meta.dirname": "__dirname" },
  });
  writeFileSync(`${CHILD}/package.json`, '{ "type": "commonjs" }\n');
  const script = `import("./dist/sandbox/code-cache.js").then(({ writeCache }) => writeCache("${CHILD}/thread.js"))`;
  execFileSync(process.execPath, ["-e", script], { env: {}, stdio: "inherit" });
  return built;
}

function licencesOf(builds) {
  const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  return [...folders].sort().map((folder) => {
    const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const file = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
    if (!file) throw new Error(`${name} is bundled, and has no licence file to ship with it.`);
    return `${name} ${version}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
  });
}

/** After `tsc`, whose two entry points it replaces. */
export async function bundleWaysIn() {
  for (const folder of ["dist/chunks", CHILD]) rmSync(folder, { recursive: true, force: true });
  const builds = await Promise.all([bundleHost(), bundleSandbox()]);
  writeFileSync("dist/bundled-licenses.txt", licencesOf(builds).join(`\n${"-".repeat(80)}\n`));
}
