import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, rmSync, statSync } from "node:fs";
import { build } from "esbuild";
import { bundleWaysIn } from "./bundle.mjs";

const WEB = "src/interfaces/console/web";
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

rmSync("dist", { recursive: true, force: true });
await Promise.all([tsc("."), tsc(WEB), bundleConsole()]);
await bundleWaysIn();
for (const name of BUNDLED) cpSync(`node_modules/${name}/LICENSE`, `${ASSETS}/${name.split("/").at(-1)}.license.txt`);
// Redis scripts are read at run time.
cpSync("src", "dist", {
  recursive: true,
  filter: (path) => (statSync(path).isDirectory() ? !path.endsWith("web") : /\.(lua|sql)$/.test(path)),
});
