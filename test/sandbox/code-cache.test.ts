import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll, expect, it } from "vitest";

const folder = mkdtempSync(join(tmpdir(), "onceover-cache-"));
afterAll(() => rmSync(folder, { recursive: true }));

/** In a fresh process with no environment, as a sandbox is. */
function call(name, bundle, ...flags) {
  const script = `import("./dist/sandbox/code-cache.js").then(async (m) => console.log(JSON.stringify(await m.${name}(process.argv[1]) ?? null)))`;
  return JSON.parse(execFileSync(process.execPath, [...flags, "-e", script, bundle], { env: {}, encoding: "utf8" }));
}

it("starts a sandbox's thread from the bytecode that the build made", () => {
  expect(call("loadBundle", resolve("dist/child/thread.js")).isCached).toBe(true);
});

it("runs the bundle as it stands whenever the cache does not fit, and writes nothing", () => {
  const bundle = join(folder, "bundle.js");
  const compiled = (exports) => ({ exports, isCached: false });
  writeFileSync(bundle, "module.exports = 1;");
  expect(call("loadBundle", bundle)).toEqual(compiled(1));
  expect(readdirSync(folder)).toEqual(["bundle.js"]);

  call("writeCache", bundle);
  expect(call("loadBundle", bundle)).toEqual({ exports: 1, isCached: true });
  expect(call("loadBundle", bundle, "--no-opt")).toEqual(compiled(1));

  writeFileSync(bundle, "module.exports = 2;");
  expect(call("loadBundle", bundle)).toEqual(compiled(2));

  call("writeCache", bundle);
  const cache = join(folder, readdirSync(folder)[1]);
  writeFileSync(cache, readFileSync(cache).subarray(0, -40));
  expect(call("loadBundle", bundle)).toEqual(compiled(2));
});
