import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, inject, onTestFinished } from "vitest";
import { createRuntime, tool } from "../../src/index.ts";
import { startRedis } from "./redis.mjs";

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "onceover-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

async function scratchRedis() {
  const server = await startRedis();
  onTestFinished(server.stop);
  return server.url;
}

/** Runs a suite in a folder and on Redis. `newStore()` gives the location of an empty one that ends with the test. */
export function onEachStore(name, suite) {
  describe(`${name}, in a folder`, () => suite(async () => scratchFolder()));
  describe(`${name}, on Redis`, () => suite(scratchRedis));
}

/** An empty database on the PostgreSQL server that the whole run shares. */
export const scratchPostgres = async () => (await fetch(inject("newPostgresDatabase"))).text();

/** The same on all four stores, for a suite that is quick or is about stores. */
export function onEveryStore(name, suite) {
  onEachStore(name, suite);
  describe(`${name}, on PostgreSQL`, () => suite(scratchPostgres));
  describe(`${name}, in memory`, () => suite(async () => `:memory:${randomUUID()}`));
}

/** A runtime that is closed when the test ends. */
export async function startRuntime(options = {}) {
  const runtime = await createRuntime({ ...options, store: options.store ?? scratchFolder() });
  onTestFinished(() => runtime.close());
  return runtime;
}

/** A model that answers with these programs in turn. One that is a function is called with the request. */
export function scripted(...programs) {
  const model = async (request) => {
    const program = programs[Math.min(model.requests.push(request), programs.length) - 1];
    return `\`\`\`clojure\n${typeof program === "function" ? await program(request) : program}\n\`\`\``;
  };
  model.requests = [];
  return model;
}

/** A tool that counts its calls where they happen. */
export function counted(spec = {}) {
  const calls = [];
  const run = (args, context) => {
    calls.push(args);
    return spec.run ? spec.run(args, context) : { receipt: `r${calls.length}` };
  };
  return Object.assign(tool({ ...spec, run }), { calls });
}
