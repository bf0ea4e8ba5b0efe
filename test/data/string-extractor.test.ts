import { createRequire } from "node:module";
import { expect, it } from "vitest";

// Only the bundles have it.
const { createRuntime } = createRequire(import.meta.url)("../../dist/index.js");

it("carries text unchanged before and after the native decoder is loaded", async () => {
  const plain = ["short", "é漢😀".repeat(40)];
  const marked = `\ufeff${"x".repeat(100)}`;
  const runtime = await createRuntime();
  for (const text of [plain, marked, { [marked]: 1 }, "y".repeat(2 ** 20), plain])
    expect((await runtime.eval("data/text", { data: { text } })).value).toEqual(text);
  await runtime.close();
});
