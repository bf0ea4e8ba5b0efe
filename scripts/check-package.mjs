import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

// Checks the last commit as a new user meets it: cloned, packed and installed, all in a temporary folder.

const OLDEST_TYPESCRIPT = "5.4";

const scratch = mkdtempSync(join(tmpdir(), "onceover-package-"));
const clone = join(scratch, "clone");
const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] }).trim();

function checkClone() {
  run(".", "git", "clone", "--quiet", ".", clone);
  for (const time of ["first", "second"]) {
    const output = run(clone, "npm", "start");
    assert.match(output, /played back/);
    assert.match(output, /ticket 81: refunded/);
    console.log(`ok: npm start in a fresh clone, the ${time} time`);
  }
  assert.equal(run(clone, "git", "status", "--porcelain"), "");
}

function checkInstall(name, spec) {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), "{}");
  run(project, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", spec);
  const onceover = (...args) => run(project, join(project, "node_modules", ".bin", "onceover"), ...args);
  assert.equal(onceover("eval", "(reduce + (range 10))"), "45");
  onceover("init");
  assert.deepEqual(JSON.parse(onceover("run", "collector")), { reminded: ["INV-1", "INV-3"] });
  assert.deepEqual(JSON.parse(onceover("run", "collector")), { reminded: [] });
  console.log(`ok: installed from ${name}, eval prints 45 and the project from init runs`);
  return project;
}

function checkTypes(project) {
  const { devDependencies } = JSON.parse(readFileSync(join(clone, "package.json"), "utf8"));
  run(project, "npm", "install", "--no-audit", "--no-fund", `@types/node@${devDependencies["@types/node"]}`);
  cpSync(join(clone, "test/fixtures/consumer"), project, { recursive: true });
  run(project, "npm", "install", "--no-audit", "--no-fund", `typescript@${OLDEST_TYPESCRIPT}`);
  for (const home of [clone, project])
    for (const folder of [".", "registered"])
      for (const flags of [[], ["--module", "esnext", "--moduleResolution", "bundler"]])
        run(project, process.execPath, join(home, "node_modules/typescript/bin/tsc"), "-p", folder, ...flags);
  console.log(`ok: the published types compile in a strict project, with our TypeScript and ${OLDEST_TYPESCRIPT}`);
}

try {
  checkClone();
  const tarball = run(clone, "npm", "pack", "--silent", "--pack-destination", scratch).split("\n").at(-1);
  checkTypes(checkInstall("pack", join(scratch, tarball)));
  checkInstall("git", `git+${pathToFileURL(clone)}`);
  run(".", "git", "clone", "--quiet", ".", join(scratch, "unbuilt"));
  checkInstall("path", join(scratch, "unbuilt"));
} catch (error) {
  console.error(error.message, error.stdout ?? "");
  process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
