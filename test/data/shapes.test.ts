import { expect, test } from "vitest";
import { pack, unpack } from "../../src/data/pack.ts";
import { Shape } from "../../src/data/shapes.ts";

test.each([[[]], [["a", "b"]], [["__proto__", "a"]], [["7", "constructor", '"; throw 1; //', "p0"]]])(
  "a record with the keys %j is the same before and after its shape is compiled",
  (keys) => {
    const expected = Object.fromEntries(keys.map((key, index) => [key, index]));
    for (let use = 0; use < 300; use++) {
      const made = Shape.of(keys).make([...keys.keys()]);
      expect([Object.entries(made), Object.getPrototypeOf(made)]).toEqual([Object.entries(expected), Object.prototype]);
    }
  },
);

test("shapes are forgotten when there are too many, and one that is still held goes on working", () => {
  const held = Shape.of(["kept"]);
  const longer = held.with("more");
  for (let index = 0; index < 100; index++) Shape.of([`${index}`.padEnd(100_000, "x")]);
  expect(Shape.of(["kept"])).not.toBe(held);
  // Compiled programs hold shapes, and each would otherwise keep all that grew from it alive.
  expect(held.with("more")).not.toBe(longer);
  expect(held.with("more").make([1, 2])).toEqual({ kept: 1, more: 2 });
});

test("wide rows, and many lists of rows, come back as they were", () => {
  const list = (length, make) => Array.from({ length }, (_, index) => make(index));
  const wide = (width) => list(210, (row) => Object.fromEntries(list(width, (at) => [`k${at}`, row + at])));
  const value = [wide(250), wide(251), list(20, (group) => list(group * 5, (id) => ({ id, group })))];
  expect(JSON.stringify(unpack(pack(value)))).toBe(JSON.stringify(value));
});
