import fc from "fast-check";
import { expect, it } from "vitest";
import { canonical, canonicalSpelling, digest, spellingDigest } from "../../src/data/canonical.ts";

/** The text as it is defined. Stored identities are hashes of it. */
function defined(value, keyText) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map((item) => defined(item, keyText))}]`;
  const fields = Object.entries(value).map(
    ([key, item]) => `${JSON.stringify(keyText(key))}:${defined(item, keyText)}`,
  );
  return `{${fields.sort()}}`;
}

it("spells long lists of changing shapes, and keys that are spelled alike, as it is defined to", () => {
  const text = fc.oneof(fc.string({ unit: "binary" }), fc.string(), fc.constantFrom("\ud83d", "\\", '"', "\n", "\x7f"));
  const key = fc.oneof(fc.constantFrom("a", "a-b", "a_b", "a!", "a b", "10", "9", "", "__proto__"), text);
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(text, fc.double(), fc.bigInt(), fc.boolean(), fc.constant(null)),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(key, tie("value"), { maxKeys: 4 }),
    ),
  }));
  const lists = fc.array(value, { maxLength: 150, size: "max" }).map((items) => items.flatMap((item) => [item, item]));
  fc.assert(
    fc.property(lists, (items) => {
      expect(canonical(items)).toBe(defined(items, (name) => name));
      expect(canonicalSpelling(items)).toBe(defined(items, (name) => name.replaceAll("-", "_")));
      expect(spellingDigest(items)).toBe(digest(canonicalSpelling(items)));
    }),
    { seed: 1, numRuns: 100 },
  );
});
