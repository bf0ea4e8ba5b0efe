import { execFile } from "node:child_process";
import { cpSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { expect, it, onTestFinished } from "vitest";
import { startRedis } from "../support/redis.mjs";
import { scratchFolder, scratchPostgres } from "../support/runtime.ts";

const ROOT = resolve(".");

// The decimal is checked by a library that the host loads on demand.
const APP = `
import { agent, createRuntime, tool } from "onceover";
async function main() {
  const pay = tool({ signature: "(amount :decimal) -> :string", run: ({ amount }) => "paid " + amount });
  const model = () => (console.log("asked"), "(return (tool/pay {:amount (* 2 1.25M)}))");
  for (const store of process.argv.slice(2)) {
    const agents = { clerk: agent({ prompt: "Pay.", tools: ["pay"] }) };
    const rt = await createRuntime({ store, tools: { pay }, agents, models: { model } });
    console.log(await rt.run("clerk"));
    await rt.close();
  }
}
main().catch((error) => { console.error("caught", error.message); process.exit(1); });
`;

/** Bundles the app in a project that has the package installed. */
async function bundled(format, options = {}) {
  const project = scratchFolder();
  const installed = join(project, "node_modules/onceover");
  mkdirSync(join(project, "node_modules"));
  symlinkSync(ROOT, installed);
  writeFileSync(join(project, "app.js"), APP);
  const outfile = join(project, "out", format === "esm" ? "app.mjs" : "app.cjs");
  const entryPoints = [join(project, "app.js")];
  await build({ entryPoints, outfile, format, bundle: true, platform: "node", logLevel: "silent", ...options });
  const run = (...stores) =>
    new Promise((ended) => {
      execFile(process.execPath, [outfile, ...stores], { cwd: scratchFolder(), env: {} }, (error, stdout, stderr) =>
        ended({ code: error?.code ?? 0, stdout, stderr }),
      );
    });
  return { installed, run };
}

const PAID = "asked\npaid 2.5\n";

it.each(["esm", "cjs"])("an app that is bundled as %s runs on a folder, Redis and PostgreSQL", async (format) => {
  const redis = await startRedis();
  onTestFinished(redis.stop);
  const { run } = await bundled(format, { minify: true });
  const ran = await run("ledger", redis.url, await scratchPostgres());
  expect([ran.code, ran.stdout], ran.stderr).toEqual([0, PAID.repeat(3)]);
});

it.each(["esm", "cjs"])(
  "a %s bundle that is deployed alone says what to install, and asks no model",
  async (format) => {
    const { installed, run } = await bundled(format);
    rmSync(installed);
    expect(await run("ledger")).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("npm install") });
  },
);

const banner = { js: 'import { createRequire as made } from "node:module"; const require = made(import.meta.url);' };

it.each([
  ["esm", { banner }],
  ["cjs", {}],
])("a %s bundle that holds the library itself names a setting, which mends it", async (format, options) => {
  const inlined = await (await bundled(format, { ...options, conditions: ["custom"] })).run("ledger");
  expect(inlined).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/^caught .*--external:onceover/),
  });
  const { run } = await bundled(format, { conditions: ["custom"], external: ["onceover"] });
  expect(await run("ledger")).toMatchObject({ code: 0, stdout: PAID });
});

it("a package that has lost its sandbox's files is refused before a model is asked", async () => {
  const { installed, run } = await bundled("esm");
  rmSync(installed);
  for (const path of ["package.json", "dist/index.js", "dist/chunks"])
    cpSync(join(ROOT, path), join(installed, path), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(installed, "node_modules"));
  const stderr = expect.stringMatching(/^caught Onceover's dist\/child\/child.js is missing/);
  expect(await run("ledger")).toMatchObject({ code: 1, stdout: "", stderr });
});
