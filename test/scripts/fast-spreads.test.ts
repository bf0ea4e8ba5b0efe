import { expect, test } from "vitest";
import { withFastSpreads } from "../../scripts/fast-spreads.mjs";

test("an object that starts with a spread is built another way, and means the same", () => {
  const code = `const a = JSON.parse('{"__proto__":{"x":1},"é😀":2}'), { "é😀": _, ...rest } = a;
    [{ ...(0, a), b: { ...rest, c: "{ ...a, d }" } }, { ...a }, { b: 1, ...a }]`;
  const changed = withFastSpreads(code);
  const json = (source) => JSON.stringify(new Function("source", "return eval(source)")(source));
  expect(changed.split("...null").length - 1).toBe(2);
  expect(json(changed)).toBe(json(code));
});
