import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, statSync } from "node:fs";
import { build } from "esbuild";

const WEB = "src/console/web";
const ASSETS = "dist/console/assets";
const BUNDLED = ["preact", "@fontsource-variable/inter", "@fontsource-variable/jetbrains-mono"];

async function tsc(project) {
  const compiler = spawn(process.execPath, ["node_modules/typescript/bin/tsc", "-p", project], { stdio: "inherit" });
  const [code] = await once(compiler, "exit");
  if (code !== 0) process.exitCode = 1;
}

const bundleConsole = () =>
  build({
    entryPoints: ["app.tsx", "style.css", "index.html", "icon.svg"].map((name) => `${WEB}/${name}`),
    outdir: ASSETS,
    assetNames: "[name]",
    loader: { ".html": "copy", ".svg": "copy", ".woff2": "file" },
    bundle: true,
    minify: true,
    format: "esm",
  });

// A sandbox starts in half the time from one file as from the language's hundred.
const bundleSandbox = () =>
  build({
    entryPoints: ["src/sandbox/thread.ts"],
    outfile: "dist/sandbox/thread.bundle.js",
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
  });

await Promise.all([tsc("."), tsc(WEB), bundleConsole(), bundleSandbox()]);
for (const name of BUNDLED) cpSync(`node_modules/${name}/LICENSE`, `${ASSETS}/${name.split("/").at(-1)}.license.txt`);
// Scripts and preludes are read at run time, from beside the code that uses them.
cpSync("src", "dist", {
  recursive: true,
  filter: (path) => (statSync(path).isDirectory() ? !path.endsWith("web") : /\.(lua|clj)$/.test(path)),
});
