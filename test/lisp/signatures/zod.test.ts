import { describe, expect, it } from "vitest";
import { z } from "zod";
import { agent } from "../../../src/index.ts";
import { check, signatureOf } from "../../../src/lisp/signatures/contract.ts";
import { signatureText } from "../../../src/lisp/signatures/type.ts";
import { counted, scripted, startRuntime } from "../../support/runtime.ts";

const args = (input, value) => check(signatureOf({ input }).input, value, "arguments");
const AT = "2026-03-01T10:00:00.000Z";
const payment = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("card"), lastDigits: z.string() }),
  z.object({ kind: z.literal("wire"), iban: z.string(), at: z.date().optional() }),
]);

describe("a zod schema", () => {
  it("is shown as a signature", () => {
    const input = z.object({
      at: z.date(),
      id: z.bigint(),
      n: z.int().default(1),
      tags: z.record(z.string(), z.int()),
    });
    const text = (spec) => signatureText(signatureOf(spec).input.type, signatureOf(spec).output.type);
    expect(text({ input, output: z.array(z.enum(["a", "b"])) })).toBe(
      '(at :datetime, id :int, n :int?, tags :map) -> [:enum["a" "b"]]',
    );
    expect(text({ input: payment })).toBe(
      '(kind :enum["card"]|:enum["wire"], lastDigits :string?, iban :string?, at :datetime?) -> :any',
    );
  });

  it.each([
    ["a date", z.date(), "2026-03-01T12:00:00+02:00", new Date(AT)],
    ["a coerced date", z.coerce.date(), "2026-03-01", new Date("2026-03-01")],
    ["a small bigint", z.bigint(), 5, 5n],
    ["a quoted bigint", z.bigint(), "9007199254740993", 9007199254740993n],
    ["a list of dates or nil", z.array(z.date().nullable()), [AT, null], [new Date(AT), null]],
    ["a date in a union", z.union([z.int(), z.date()]), AT, new Date(AT)],
    ["a record of bigints", z.record(z.string(), z.bigint()), { "a-b": 1 }, { "a-b": 1n }],
    ["a set", z.set(z.string()), ["a"], new Set(["a"])],
    ["a map of dates", z.map(z.string(), z.date()), { a: AT }, new Map([["a", new Date(AT)]])],
    ["a tuple", z.tuple([z.string(), z.bigint()]), ["a", 1], ["a", 1n]],
    ["nil for a default", z.int().default(3), null, 3],
    ["nil for a bigint's default", z.bigint().default(3n), null, 3n],
    ["nil for an optional", z.string().optional(), null, undefined],
    ["a transform", z.string().transform((text) => text.split(",")), "a,b", ["a", "b"]],
    ["a preprocess", z.preprocess((value) => [value].flat(), z.array(z.int())), 1, [1]],
    ["a coerced string", z.coerce.string(), 12, "12"],
    ["a catch", z.int().catch(0), "many", 0],
    ["a tagged union", payment, { kind: "wire", iban: "x", at: AT }, { kind: "wire", iban: "x", at: new Date(AT) }],
  ])("takes %s", async (_, schema, v, expected) =>
    expect((await args(z.object({ v: schema }), { v })).host.v).toEqual(expected),
  );

  it.each([
    [z.date(), "2026-02-30T00:00:00Z", "v: expected :datetime"],
    [z.date(), "2026-03-01T10:00:00", "v: expected :datetime"],
    [z.bigint(), 1.5, "v: expected :int, got float 1.5"],
    [z.string(), null, "v: expected :string, got nil"],
    [z.array(z.object({ n: z.int().positive() })), [{ n: 1 }, { n: 0 }], "v[1].n: Too small"],
    [z.string().refine(async (text) => text === "a", "must be a"), "b", "v: must be a"],
    [payment, { kind: "wire", lastDigits: "1" }, "v.iban: missing"],
  ])("refuses bad value %#", async (schema, v, message) =>
    expect((await args(z.object({ v: schema }), { v })).message).toContain(message),
  );

  it("respells and refuses keys when the input is a union, and takes any key when it is loose", async () => {
    expect((await args(payment, { kind: "card", "last-digits": "1" })).host).toEqual({ kind: "card", lastDigits: "1" });
    expect((await args(payment, { kind: "card", lastDigits: "1", cvv: 1 })).message).toContain("cvv: not a parameter");
    expect((await args(z.looseObject({}), { more: 1 })).host).toEqual({ more: 1 });
  });

  it("validates a recursive schema at any depth", async () => {
    const tree = z.object({ n: z.bigint(), next: z.lazy(() => tree).optional() });
    expect((await args(tree, { n: 1, next: { n: 2, next: { n: 3 } } })).host.next.next.n).toBe(3n);
    expect((await args(tree, { n: 1, next: { n: 2, next: { n: "x" } } })).message).toContain("next.next.n");
  });

  it("must be an object to name arguments", () =>
    expect(() => signatureOf({ input: z.string() })).toThrow("arguments are named"));
});

describe("in a runtime", () => {
  it("gives a tool dates and bigints, and its program plain data back", async () => {
    const shape = z.object({ at: z.date(), id: z.bigint() });
    const echo = counted({ input: shape, output: shape, run: (given) => given });
    const rt = await startRuntime({ tools: { echo } });
    expect((await rt.eval(`(tool/echo {:at "${AT}" :id 7})`)).value).toEqual({ at: AT, id: 7 });
    expect(echo.calls).toEqual([{ at: new Date(AT), id: 7n }]);
  });

  it.each([[z.number().default(Math.random)], [z.date().default(() => new Date())]])(
    "refuses a write whose default would make each retry another write (%#)",
    (ref) => {
      expect(() => counted({ input: z.object({ ref }) })).toThrow("the default of ref differs each time");
      expect(counted({ input: z.object({ ref }), effect: "read" }).kind).toBe("tool");
      expect(counted({ input: z.object({ ref: z.array(z.int()).default(() => []) }) }).kind).toBe("tool");
    },
  );

  it.each([[{ signature: "(cents :int) -> :any" }], [{ input: z.object({ cents: z.int() }) }]])(
    "refuses an undeclared key before any dispatch or token (%#)",
    async (contract) => {
      const [pay, main] = [counted(contract), scripted("(return 1)")];
      const rt = await startRuntime({ tools: { pay }, models: { main } });
      const message = expect.stringContaining("cent: not a parameter. Did you mean cents?");
      expect((await rt.eval("(tool/pay {:cents 1 :cent 2})")).error).toMatchObject({ message });
      const outcome = await rt.runOutcome(agent({ ...contract, prompt: "Go" }), { cents: 1, cent: 2 });
      expect(outcome.error).toMatchObject({ message });
      expect([pay.calls, main.requests]).toEqual([[], []]);
    },
  );
});
