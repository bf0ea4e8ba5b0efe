import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, it } from "vitest";
import { canonical } from "../../src/data/canonical.ts";
import { toData } from "../../src/data/convert.ts";
import { Packed, pack, unpack, unpackSettled } from "../../src/data/pack.ts";
import { settled, settledFootprint } from "../../src/data/settled.ts";

const again = (value) => unpack(pack(value));
const many = (value) => Array(20).fill(value);

/** Long arrays are stored as columns, dictionaries or typed arrays, each of which could spoil a value in its own way. */
function expectKept(value) {
  for (const placed of [value, { value }, many(value), many({ value }), [...many(1), value]]) {
    expect(again(placed)).toEqual(placed);
    expect(again([new Packed(placed)])).toEqual([placed]);
  }
}

it("keeps __proto__ as a key, and changes no prototype", () => {
  const value = JSON.parse('{"__proto__": {"admin": true}, "constructor": 1, "toJSON": 2}');
  for (const kept of [again(value), again(many(value))[19]]) {
    expect(Object.entries(kept)).toEqual(Object.entries(value));
    expect(Object.getPrototypeOf(kept)).toBe(Object.prototype);
  }
});

it("keeps lone surrogates, in values and keys, short and long", () => {
  for (const text of ["\ud800", `${"x".repeat(200)}\udfff`, "\ufeffmark", `\ufeff${"é".repeat(200)}`])
    expectKept({ [text]: text });
});

it("keeps negative zero, and numbers that are not finite", () => {
  for (const number of [-0, Number.NaN, -Infinity, 2 ** 53, 2 ** 32, -(2 ** 31) - 1, 0.1]) expectKept(number);
});

it("keeps integers at and past 64 bits", () => {
  for (const integer of [2n ** 53n + 1n, 2n ** 63n, -(2n ** 63n), 2n ** 64n, -(2n ** 64n) - 1n, 10n ** 400n])
    expectKept(integer);
});

it("keeps the order of keys, which a write's identity ignores", () => {
  expect(Object.keys(again({ b: 1, a: 2 }))).toEqual(["b", "a"]);
  expect(canonical({ b: 1, a: 2 })).toBe(canonical({ a: 2, b: 1 }));
});

it("gives bytes that no later packing changes, and values that do not share their bytes", () => {
  const bytes = pack({ text: "first", numbers: many(7) });
  for (let round = 0; round < 200; round++) pack("x".repeat(round * 100));
  const value = unpack(bytes);
  bytes.fill(0);
  expect(value).toEqual({ text: "first", numbers: many(7) });
});

it("gives back any data", () => {
  const anything = fc
    .anything({ withBigInt: true, stringUnit: "binary", maxKeys: 20, maxDepth: 2 })
    .map((value) => toData(value));
  fc.assert(
    fc.property(anything, (data) => void expect(canonical(again(data))).toBe(canonical(data))),
    { seed: 1, numRuns: 200 },
  );
});

it("gives back long lists of mixed shapes, with their keys in order", () => {
  const text = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("\ud83d", "\ude00", ""));
  const scalar = fc.oneof(text, fc.integer(), fc.boolean(), fc.constant(null));
  const fields = { id: text, n: scalar, tags: fc.array(scalar, { maxLength: 3 }), to: fc.record({ a: scalar }) };
  const item = fc.oneof(fc.record(fields, { requiredKeys: ["id", "tags"] }), fc.array(text), scalar);
  fc.assert(
    fc.property(fc.array(item, { minLength: 300, maxLength: 400 }), (items) => {
      const byName = Object.fromEntries(items.map((one, index) => [index ? `k${index}` : "__proto__", one]));
      expect(JSON.stringify(again([items, byName]))).toBe(JSON.stringify([items, byName]));
    }),
    { seed: 1, numRuns: 20 },
  );
});

it("reads undefined, holes and host objects in long lists as toData does", () => {
  const rows = Array.from({ length: 90 }, (_, n) => ({
    note: n % 2 ? undefined : `note ${n}`,
    list: n % 3 ? [new Date(n), undefined] : Array(2),
  }));
  const wide = Object.fromEntries(rows.map(({ note }, n) => [`k${n}`, note]));
  expect(again([rows, wide])).toStrictEqual(toData([rows, wide]));
});

it("refuses a circular value whose lists would multiply if they were joined", () => {
  const list = [];
  list.push(...Array(15).fill(list));
  const parent = {};
  parent.children = Array.from({ length: 15 }, () => ({ parent }));
  for (const value of [list, parent]) expect(() => pack(many(value))).toThrow(/circular/);
});

it("counts the text of distinct strings against the limit", () => {
  const texts = Array.from({ length: 200 }, (_, n) => `${n}`.padEnd(100));
  expect(() => pack(texts, 15_000)).toThrow(/valueBytes/);
  expect(unpack(pack(texts, 25_000))).toEqual(texts);
});

it("keeps a leading byte order mark on a platform that lacks msgpackr's native part", () => {
  const marked = `\ufeff${"x".repeat(100)}`;
  const value = [marked, { [marked]: 1 }, Array.from({ length: 20 }, (_, number) => marked + number)];
  const script = `import { pack, unpack } from "${new URL("../../dist/data/pack.js", import.meta.url)}";
    console.log(JSON.stringify(unpack(pack(${JSON.stringify(value)}))));`;
  const env = { MSGPACKR_NATIVE_ACCELERATION_DISABLED: "true" };
  expect(JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", script], { env }))).toEqual(value);
});

it("packs of a caller's object only its own enumerable fields, each read once", () => {
  const ownOr = (otherwise) =>
    new Proxy({ a: 1 }, { get: (target, key) => (Object.hasOwn(target, key) ? target[key] : otherwise(key)) });
  const left = [1];
  const objects = [
    ownOr((key) => expect.unreachable(`It read ${String(key)}.`)),
    ownOr(() => []),
    Object.defineProperty({ a: 1 }, "hasOwnProperty", { value: () => false }),
    Object.defineProperties({ a: 1 }, { constructor: { value: Date }, toJSON: { value: () => 2 } }),
    Object.defineProperty({}, "a", { enumerable: true, get: () => left.pop() }),
  ];
  for (const object of objects) expect(again(new Packed({ in: [object] }))).toEqual({ in: [{ a: 1 }] });
});

it("walks a large settled value once, however many messages and records it is put in", () => {
  let reads = 0;
  const rows = Array.from({ length: 1000 }, (_, id) => ({ id, text: `\ud800${id}` }));
  const value = {
    get rows() {
      reads++;
      return rows;
    },
  };
  const bytes = settledFootprint(value);
  expect(again({ value })).toEqual({ value: { rows } });
  reads = 0;
  expect([again([value, value]), settledFootprint(value), reads]).toEqual([[{ rows }, { rows }], bytes, 0]);
});

it("keeps the bytes of a large part only for a reader that will not change it", () => {
  const args = { rows: Array.from({ length: 1000 }, (_, id) => ({ id, name: `row ${id}` })) };
  const bytes = settledFootprint(args);
  const message = pack([{ args }]);
  const [{ args: kept }] = unpackSettled(message);
  expect(settled.get(kept)).toEqual({ footprint: bytes, packed: settled.get(args).packed });
  expect(again({ kept })).toEqual({ kept: args });

  const [{ args: loose }] = unpack(message);
  loose.rows.length = 0;
  expect(again(loose)).toEqual({ rows: [] });
});

it("keeps no more memory alive than a packed value's own bytes", () => {
  const { bytes } = new Packed({ order: "A-81" });
  expect(bytes.buffer.byteLength).toBe(bytes.length);
});
