import { expect, it } from "vitest";
import { service, takes } from "./service.ts";

const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const object = (properties, ...required) => ({ type: "object", properties, required });
const text = { type: "string" };
const int = { type: "integer" };

async function taking(schema, schemas) {
  const { rt, call, seen } = await service({ go: takes("application/json", schema) }, { schemas });
  const accepts = (...bodies) => Promise.all(bodies.map(async (body) => !(await call("go", { body })).error));
  return { accepts, seen, doc: (await rt.eval("(doc tool/api.go)")).value };
}

it("merges allOf, at any depth and through recursion, and does not ask for what is read-only", async () => {
  const schemas = {
    Id: { ...text, readOnly: true },
    Base: object({ id: { allOf: [ref("Id")] }, cents: { ...int, minimum: 1 }, parent: { allOf: [ref("Refund")] } }),
    Refund: { allOf: [ref("Base"), object({ due_at: text, cents: { minimum: 0, maximum: 9 } }, "id", "cents")] },
  };
  const { accepts, seen, doc } = await taking(ref("Refund"), schemas);
  expect(doc).toMatch(/id :string\?, cents :int, parent .*due_at :string\?/);
  const bodies = [{ cents: 5, "due-at": "x" }, {}, { cents: 0 }, { cents: 10 }, { cents: 1, parent: {} }];
  expect(await accepts(...bodies)).toEqual([true, false, false, false, false]);
  expect(seen[0].body).toBe('{"cents":5,"due_at":"x"}');
});

const card = object({ last4: text }, "last4");
const tagged = { ...object({ kind: text }), discriminator: { propertyName: "kind", mapping: { card: "Card" } } };
const choices = { oneOf: [ref("Card"), ref("Bank")] };
const subtypes = { Card: { allOf: [ref("Pay"), card] }, Bank: { allOf: [ref("Pay"), object({ iban: text })] } };

it.each([
  ["choices", { Pay: { ...tagged, ...choices }, Card: card, Bank: object({ iban: text }) }],
  ["subtypes", { Pay: tagged, ...subtypes }],
  ["subtypes that their parent lists", { Pay: { ...tagged, ...choices }, ...subtypes }],
])("lets a discriminator pick among %s", async (_, schemas) => {
  const { accepts, doc } = await taking(ref("Pay"), schemas);
  const bodies = [{ kind: "card", last4: "1" }, { kind: "Bank" }, { kind: "card" }, { kind: "x" }, { last4: "1" }];
  expect(await accepts(...bodies)).toEqual([true, true, false, false, false]);
  expect(doc).toContain('{kind :enum["card"], last4 :string}');
});

it("shows the fields that stand beside choices", async () => {
  const { accepts, doc } = await taking({
    ...object({ a: int, b: int }),
    oneOf: [{ required: ["a"] }, { required: ["b"] }],
  });
  expect([doc.includes("{a :int?, b :int?}"), await accepts({ a: 1 }, { a: 1, b: 1 })]).toEqual([true, [true, false]]);
});

it("checks a pattern that is valid only without the u flag, and leaves a foreign one to the service", async () => {
  const { accepts } = await taking(object({ a: { pattern: "^[\\w-.]+\\_$" }, b: { pattern: "(?P<n>x)" } }));
  expect(await accepts({ a: "x-._" }, { a: "x y_" }, { b: "y" })).toEqual([true, false, true]);
});

it("keeps a mistake in one operation from the others", async () => {
  const { call, rt } = await service({ good: {}, bad: { parameters: [{ $ref: "#/nowhere" }] } });
  expect((await call("good")).status).toBe("returned");
  expect((await call("bad")).error.message).toContain("#/nowhere");
  expect((await rt.eval('(count (dir "api"))')).value).toBe(2);
});

it("documents a vast tool by its effect and its arguments first, and bounds its result", async () => {
  const fields = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`f${n}`, text]));
  const linked = (n) => object({ ...fields, a: ref(`T${n + 1}`), b: ref(`T${n + 1}`), c: ref(`T${n + 1}`) });
  const schemas = Object.fromEntries([0, 1, 2, 3, 4].map((n) => [`T${n}`, n < 4 ? linked(n) : text]));
  const refund = {
    summary: "Refunds a charge.",
    ...takes("application/json", object({ cents: { ...int, description: "How much." } }, "cents")),
    responses: { 200: { content: { "application/json": { schema: ref("T0") } } } },
  };
  const { value } = await (await service({ refund }, { schemas })).rt.eval("(doc tool/api.refund)");
  expect(value).toMatch(/^tool\/api.refund ; write. Refunds a charge.\n.*body.cents :int: How much.\nResult: \{f0/s);
  expect(value.length).toBeLessThan(3500);
});

it("can call an operation whose schema has a type beside a reference, or misspells a required field", async () => {
  const { accepts } = await taking(object({ Rate: { ...ref("Amount"), type: "number" } }, "rate"), {
    Amount: object({}),
  });
  expect(await accepts({ Rate: {} }, { Rate: 1 }, {})).toEqual([true, false, false]);
});
