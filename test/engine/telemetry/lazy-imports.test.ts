import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { scratchFolder } from "../../support/runtime.ts";

const HEAVY =
  /node_modules\/(@modelcontextprotocol|@readme|@cfworker|@ai-sdk|@opentelemetry|ai|yaml|bullmq|ioredis)\/|dist\/(mcp|upstreams)\//;

/** Every file that a script comes to load, by `import` or by `require`. */
async function loadedBy(body) {
  const cwd = scratchFolder();
  const hooks = `import { appendFileSync } from "node:fs";
    export const load = (url, context, next) => (appendFileSync("loaded", url + "\\n"), next(url, context));`;
  const script = `import { appendFileSync } from "node:fs";
    import { createRequire, register } from "node:module";
    register("./hooks.mjs", import.meta.url);
    const { createRuntime, tool } = await import(${JSON.stringify(resolve("dist/index.js"))});
    ${body}
    await rt.close();
    appendFileSync("loaded", Object.keys(createRequire(import.meta.url).cache).join("\\n"));`;
  writeFileSync(join(cwd, "hooks.mjs"), hooks);
  writeFileSync(join(cwd, "main.mjs"), script);
  await promisify(execFile)(process.execPath, ["main.mjs"], { cwd });
  return readFileSync(join(cwd, "loaded"), "utf8").split("\n");
}

it("loads nothing of MCP, OpenAPI, the AI SDK, OpenTelemetry, BullMQ or Redis to run a program that writes", async () => {
  const loaded = await loadedBy(`const rt = await createRuntime({ tools: { pay: tool({ run: () => 1 }) } });
    if ((await rt.eval("(tool/pay {})")).value !== 1) process.exit(1);`);
  expect(loaded.some((file) => file.includes("node_modules/lmdb/"))).toBe(true);
  expect(loaded.filter((file) => HEAVY.test(file))).toEqual([]);
});
