import { describe, expect, it } from "vitest";
import { check, signatureOf } from "../../../src/lisp/signatures/contract.ts";
import { parseSignature } from "../../../src/lisp/signatures/parse.ts";
import { signatureText } from "../../../src/lisp/signatures/type.ts";
import { argumentsFor } from "../../../src/tools/call.ts";

const shown = (text) => {
  const { params, returns } = parseSignature(text);
  return signatureText(params, returns);
};
const args = (signature, value) => check(signatureOf({ signature }).input, value, "arguments");
const result = (signature, value) => check(signatureOf({ signature }).output, value, "result");

describe("the grammar", () => {
  it.each([
    [":any", "() -> :any"],
    ["{}", "() -> {}"],
    ["[{}]", "() -> [{}]"],
    ["{:sku :string :_raw [:map]}", "() -> {sku :string, _raw [:map]}"],
    ["(a :int b :float?)->[:keyword]", "(a :int, b :float?) -> [:keyword]"],
    ["(q {top :int?})\n  ->\n{rows [{at :datetime}]}\n", "(q {top :int?}) -> {rows [{at :datetime}]}"],
    ["(user-id :string|:int) -> :bool?", "(user-id :string|:int) -> :bool|:nil"],
    ['(s :enum[open "on hold" 3]) -> [:int?]', '(s :enum["open" "on hold" 3]) -> [:int|:nil]'],
    ["(größe :int) -> :map", "(größe :int) -> :map"],
  ])("reads %j", (text, expected) => {
    expect(shown(text)).toBe(expected);
    expect(shown(expected)).toBe(expected);
  });

  it.each([
    ["", "expected a type such as :string, found the end"],
    ["[]", "a list needs the type of its items"],
    ["(xs :list) -> :bool", "column 5: :list is not a type. Use [:any]"],
    ["{n :strng}", "Did you mean string?"],
    ["(a :int)", "expected ->"],
    ["(a :int, a :int) -> :int", "a is declared twice"],
    ["{a :int", "expected a field name or }"],
    [":int :int", "expected the end"],
    ["[".repeat(10_000), "nested more than 64 deep"],
  ])("refuses bad signature %#", (text, message) => expect(() => parseSignature(text)).toThrow(message));
});

describe("checking", () => {
  it("gives the path of each problem", () => {
    const rows = [{ who: { id: "x" }, sum: 1 }, { who: { id: 1 }, sum: null }, { sum: 2.5 }];
    expect(result("{rows [{who {id :int}, sum :float}]}", { rows }).message).toBe(
      'rows[0].who.id: expected :int, got string "x"; rows[1].sum: expected :float, got nil; rows[2].who: missing, expected {id :int}',
    );
  });

  it("lists at most ten problems", () =>
    expect(result("[:int]", Array(5000).fill("x")).message.split("; ")).toHaveLength(10));

  it("spells keys as declared at any depth, and leaves the keys of a :map alone", () => {
    const given = { "order-id": 1, lines: [{ "unit-price": 2 }], meta: { "a-b": 1 } };
    expect(args("(order_id :int, lines [{unitPrice :int}], meta :map) -> :any", given).data).toEqual({
      order_id: 1,
      lines: [{ unitPrice: 2 }],
      meta: { "a-b": 1 },
    });
  });

  it("refuses two spellings of one argument", () =>
    expect(args("(a_b :int) -> :any", { "a-b": 1, a_b: 2 }).message).toBe("a-b: a_b is given twice."));

  it("takes quoted numbers and booleans as arguments, but not as results", () => {
    const given = { n: "9007199254740993", x: ["2.5", 4], b: "false" };
    expect(args("(n :int, x [:float], b :bool) -> :any", given).data).toEqual({
      n: 9007199254740993n,
      x: [2.5, 4],
      b: false,
    });
    expect(result(":int", "42").ok).toBe(false);
  });

  it.each(["007", "", " 1", "1.5", "0x10", 1.5, true])("does not take %j as an :int", (n) =>
    expect(args("(n :int) -> :any", { n }).ok).toBe(false),
  );

  it("prefers the option of a union that fits as it stands", () =>
    expect(args("(v :int|:string) -> :any", { v: "42" }).data).toEqual({ v: "42" }));

  it("lets an optional field be nil or absent, and a result have more keys", () => {
    for (const value of [{}, { a: null }, { a: 1, more: 2 }]) expect(result("{a :int?}", value).data).toEqual(value);
  });

  it("gives a :datetime in UTC, and refuses one that has no offset or no such day", () => {
    expect(result(":datetime", "2026-01-01T01:30:00+02:00").data).toBe("2025-12-31T23:30:00Z");
    for (const text of ["2026-01-01T01:30:00", "2026-02-30T00:00:00Z", "2026-01-01"])
      expect(result(":datetime", text).message).toContain("ISO 8601 with an offset");
  });

  it("treats __proto__ and constructor as keys like any other", () => {
    expect(args("(a :int?) -> :any", JSON.parse('{"__proto__": {"a": 1}}')).message).toContain("not a parameter");
    expect(result("{constructor :string}", {}).message).toContain("constructor: missing");
  });
});

describe("what is checked", () => {
  const { input, output } = signatureOf({
    signature: "(rows [{order_id :int}]) -> [{n :int, order_id :int, at :datetime?}]",
  });

  it("is left as it was given, when a result is respelled", () => {
    const rows = () => [
      { n: 1, order_id: 1 },
      { n: 2, "order-id": 2, more: true },
      { n: 3, order_id: 3, at: "2026-01-01T01:00:00+01:00" },
    ];
    const given = rows();
    expect(check(output, given, "result").data).toEqual([
      { n: 1, order_id: 1 },
      { n: 2, order_id: 2, more: true },
      { n: 3, order_id: 3, at: "2026-01-01T00:00:00Z" },
    ]);
    expect(given).toEqual(rows());
  });

  it("is out of reach of a tool that changes its arguments", () => {
    const given = { rows: [{ order_id: 1 }] };
    const { host } = check(input, given, "arguments");
    argumentsFor({ parsed: host }).rows.pop().order_id = 2;
    expect(given).toEqual({ rows: [{ order_id: 1 }] });
  });

  it("has a datetime only on a day of the calendar", () => {
    const fits = (day) => check(output, [{ n: 1, order_id: 1, at: `${day}T23:59:59.5Z` }], "result").ok;
    expect(["2024-02-29", "2026-01-31", "2026-04-30"].filter(fits)).toHaveLength(3);
    expect(["2026-02-29", "2026-02-30", "2026-04-31", "2026-13-01", "2026-01-00"].filter(fits)).toEqual([]);
  });
});
