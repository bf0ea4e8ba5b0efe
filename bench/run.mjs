import { execSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { cpus } from "node:os";
import { fileURLToPath } from "node:url";

// node bench/run.mjs [section…]. Each section runs in a process of its own, so that none inherits another's heap.

const SECTIONS = {
  missions: "missions",
  durable: "durable",
  postgres: "durable",
  calls: "calls",
  footprint: "footprint",
  features: "features",
};
const [first, section] = process.argv.slice(2);

if (first === "--inside") {
  await (await import(`./${SECTIONS[section]}.mjs`)).sections[section]();
  process.exit();
}

const cwd = fileURLToPath(new URL(".", import.meta.url));
const INSTALL = "npm install --no-save && npm rebuild isolated-vm";
if (!existsSync(`${cwd}/node_modules`)) execSync(INSTALL, { cwd, stdio: ["ignore", 2, 2] });
console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0].model}`);
for (const name of first ? process.argv.slice(2) : Object.keys(SECTIONS)) {
  if (!SECTIONS[name]) throw new Error(`The sections are: ${Object.keys(SECTIONS).join(", ")}.`);
  const args = ["--expose-gc", fileURLToPath(import.meta.url), "--inside", name];
  const { status, signal } = spawnSync(process.execPath, args, { stdio: "inherit" });
  if (status === 0) continue;
  console.error(`The section ${name} ended with ${signal ?? status}.`);
  process.exitCode = 1;
}
