import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { scratchFolder, startRuntime } from "../support/runtime.ts";

// The source and the built package stand for two copies, such as a config's and the command line's.
const source = await import("../../src/index.ts");
const built = createRequire(import.meta.url)("../../dist/index.js");

const NAMES = Object.keys(source).filter((name) => source[name].prototype instanceof Error);

it("exports every error of ours that the docs name", () => {
  const pages = readdirSync("docs").filter((name) => name.endsWith(".md") && name !== "functions.md");
  const text = pages.map((name) => readFileSync(join("docs", name), "utf8")).join("\n");
  const named = new Set(text.match(/(?<=`)[A-Z]\w+Error(?=`)/g));
  expect(named).toContain("StoreError");
  expect([...named].filter((name) => !NAMES.includes(name) && !(name in globalThis))).toEqual([]);
});

it.each(NAMES)("knows a %s from another copy, and takes nothing else for one", (name) => {
  const error = Object.create(built[name].prototype);
  expect(built[name]).not.toBe(source[name]);
  expect(NAMES.filter((other) => error instanceof source[other])).toEqual([name]);
  expect([null, name, new Error(name), { name }].some((value) => value instanceof source[name])).toBe(false);
});

it("tells a subclass from its parent", () => {
  class OutOfStock extends source.Declined {}
  expect(new OutOfStock("None left.")).toBeInstanceOf(built.Declined);
  expect(new OutOfStock("None left.")).toBeInstanceOf(OutOfStock);
  expect(new source.Declined("No.")).not.toBeInstanceOf(OutOfStock);
});

it("takes the reason from another copy's ModelFailure", async () => {
  const main = () => Promise.reject(new built.ModelFailure("context-overflow"));
  const rt = await startRuntime({ models: { main } });
  expect((await rt.runOutcome(source.agent({ prompt: "Hello" }))).error.reason).toBe("context-overflow");
});

it("throws the exported errors from the parts of the bundle that are loaded late", async () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, "a.json"), "{}");
  const rt = await built.createRuntime({ store: ":memory:", agents: { later: built.workflow("1") } });
  const client = await built.createClient({ store: join(folder, "a.json", "store") });
  onTestFinished(() => Promise.all([rt.close(), client.close()]));
  await expect(client.submit("clerk")).rejects.toBeInstanceOf(built.StoreError);
  const { mission } = await rt.submit("later", {}, { runAt: "2999-01-01T00:00:00Z" });
  await expect(rt.wait(mission, { timeoutMs: 1 })).rejects.toBeInstanceOf(built.WaitError);
  await expect(rt.corpus.replay(folder)).rejects.toBeInstanceOf(built.CorpusError);
  const starting = built.createRuntime({ store: ":memory:", preludes: [{ source: "(ns a) (" }] });
  await expect(starting).rejects.toBeInstanceOf(built.PreludeError);
});
