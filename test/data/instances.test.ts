import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { toData } from "../../src/data/convert.ts";
import { pack, unpack } from "../../src/data/pack.ts";

class Money {
  #cents = 5;
  get cents() {
    return this.#cents;
  }
}
class Price extends Money {
  currency = "EUR";
}
class Name {
  first = "Ada";
  get initial() {
    return this.first[0];
  }
}
class Acknowledged {}

test.each([
  ["Headers", new Headers({ ETag: "a" }), { etag: "a" }],
  ["URLSearchParams", new URLSearchParams("a=1&b=2&a=3"), { a: ["1", "3"], b: "2" }],
  ["a Map with names as keys", new Map().set("a", 1).set(2, 3), { a: 1, 2: 3 }],
  [
    "a Map with objects as keys",
    new Map().set({ id: 1 }, "a").set({ id: 2 }, "b"),
    [
      [{ id: 1 }, "a"],
      [{ id: 2 }, "b"],
    ],
  ],
  [
    "a Map whose keys are spelled alike",
    new Map().set(1, "a").set("1", "b"),
    [
      [1, "a"],
      ["1", "b"],
    ],
  ],
  ["an ArrayBuffer", new Uint8Array([1, 2]).buffer, "AQI="],
  ["a typed array", new Float32Array([1, 0.5]), [1, 0.5]],
  ["a boxed number", Object(4), 4],
  ["a class with public fields", new Name(), { first: "Ada" }],
  ["a class that holds nothing", new Acknowledged(), {}],
  ["a class whose toJSON gives a Map", Object.assign(new Money(), { toJSON: () => new Map([["a", 1]]) }), { a: 1 }],
  ["another realm's empty object", runInNewContext("({})"), {}],
  ["an object with no prototype", Object.create(null), {}],
])("%s keeps its contents", (_, value, data) => {
  expect(toData({ value })).toEqual({ value: data });
  expect(unpack(pack({ value }, 1000, true))).toEqual({ value: data });
});

test.each([
  ["an iterator", new Map([[1, 2]]).values(), /iterator/],
  ["a generator", (function* () {})(), /iterator/],
  ["a stream", new ReadableStream(), /stream/],
  ["private fields", new Money(), /Money is not data.*toJSON/],
  ["private fields beside public ones", new Price(), /Price is not data/],
  ["a Response", new Response("a"), /Response is not data/],
  ["a RegExp", /a/, /RegExp is not data/],
  ["a WeakMap", new WeakMap(), /WeakMap is not data/],
])("%s: refused by name", (_, value, message) => {
  expect(() => toData([value])).toThrow(message);
  expect(() => pack([value], 1000, true)).toThrow(message);
});
