import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { requestsIn } from "../../../examples/fulfilment/shop.mjs";
import { scratchFolder } from "../../support/runtime.ts";

test("a mission waits, is signalled and is undone from the command line", () => {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(resolve("."), join(cwd, "node_modules/onceover"));
  for (const file of ["shop.mjs", "fulfil.clj"]) copyFileSync(`examples/fulfilment/${file}`, join(cwd, file));
  writeFileSync(join(cwd, "onceover.config.mjs"), 'import { shop } from "./shop.mjs"; export default shop("log");');
  const cli = (...args) =>
    spawnSync(process.execPath, [resolve("dist/cli/main.js"), ...args], { cwd, encoding: "utf8" });
  const input = JSON.stringify({ order: { order: "A", item: "kettle", amount: "5" }, patience: "3d" });
  const run = () => cli("run", "fulfil", "--input", input, "--mission", "m");

  expect(run()).toMatchObject({ status: 9, stderr: expect.stringContaining("waiting: for the signal bank, until") });
  expect(cli("signal", "m", "bank", "--data", '{"confirmed": true}', "--id", "e").stdout).toBe("stored\n");
  expect(run().stdout).toContain("ship-3");
  expect(cli("missions", "undo", "m")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^undone: 3\n.*still standing: 1\n.*mail has no undo/s),
  });
  const actions = requestsIn(join(cwd, "log")).map(({ action }) => action);
  expect(actions.slice(4)).toEqual(["recall", "void", "release"]);
  expect(cli("schedules", "list", "--json").stdout.trim()).toBe("[]");
}, 120_000);
