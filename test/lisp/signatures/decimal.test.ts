import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { agent } from "../../../src/index.ts";
import { check, signatureOf } from "../../../src/lisp/signatures/contract.ts";
import { counted, scratchFolder, scripted, startRuntime } from "../../support/runtime.ts";

const { input } = signatureOf({ signature: "(amount :decimal) -> :any" });

test.each([
  [19.9, "19.9"],
  ["19.90", "19.9"],
  ["+019.900", "19.9"],
  ["-0.00", "0"],
  [100, "100"],
  [1e-7, "0.0000001"],
  [1.5e21, "1500000000000000000000"],
  [2n ** 64n, "18446744073709551616"],
  ["0.123456789012345678901", "0.123456789012345678901"],
])("the argument %s is given to a tool as %s", (amount, digits) => {
  expect(check(input, { amount }, "arguments").host).toEqual({ amount: digits });
});

test.each([0.1 + 0.2, 100 / 3, Number.NaN, "1,200.00", "1e3", "", "$5", true, null])("%s is no decimal", (amount) => {
  expect(check(input, { amount }, "arguments").message).toMatch(/^amount: expected :decimal/);
});

test("an amount is exact from an input and a result, through a plan, to the tool", async () => {
  const lines = counted({
    effect: "read",
    signature: "() -> [{price :decimal, tip :decimal?}]",
    run: () => [{ price: "0.10" }, { price: 0.2, tip: null }, { price: "12345678.12345678" }],
  });
  const pay = counted({ signature: "(amount :decimal, memo :string) -> :any", approval: true });
  const model = scripted(`(let [prices (map :price (tool/lines {})) total (+ data/fee (reduce + prices))]
    (tool/pay {:amount total :memo (str (first prices) " " data/fee)}) (return total))`);
  const settle = agent({ signature: "(fee :decimal) -> :decimal", prompt: "Settle.", tools: ["lines", "pay"] });
  const runtime = await startRuntime({ tools: { lines, pay }, agents: { settle }, models: { main: model } });
  const { plan } = await runtime.runOutcome("settle", { fee: "1.50" });
  const args = { amount: "12345679.92345678", memo: "0.10 1.50" };
  expect(plan.writes.map((write) => write.args)).toEqual([args]);
  expect(JSON.stringify(model.requests[0])).toContain("data/fee = 1.50M");
  expect((await runtime.plans.apply(plan.id, { by: "dana" })).value).toBe(args.amount);
  expect(pay.calls).toEqual([args]);
});

test("two spellings of an amount are one write, and float noise is none", async () => {
  const pay = counted({ input: z.object({ amount: z.string().meta({ decimal: true }) }) });
  const runtime = await startRuntime({ tools: { pay } });
  const reasonOf = async (program) => (await runtime.eval(program)).error.reason;
  expect(await reasonOf('(tool/pay {:amount 12.5M}) (tool/pay {:amount "12.50"})')).toBe("repeated-write");
  expect(await reasonOf("(tool/pay {:amount (+ 0.1 0.2)})")).toBe("invalid-arguments");
  expect(pay.calls).toEqual([{ amount: "12.5" }]);
});

test("a query's decimal result is exact", async () => {
  const runtime = await startRuntime({ models: { main: async () => '{"total": "0.10"}' } });
  const program = '(str (* 3 (:total (llm-query {:prompt "Total?" :signature "{total :decimal}"}))))';
  expect((await runtime.eval(program)).value).toBe("0.30");
});

test("a service is sent a decimal as its description spells it", async () => {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push(await text(request));
    response.setHeader("content-type", "application/json").end('{"value":"0.10","fee":0.2}');
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const properties = {
    value: { type: "string", format: "decimal", pattern: "^\\d+\\.\\d{2}$" },
    fee: { type: "number", format: "decimal" },
  };
  const content = { "application/json": { schema: { type: "object", properties } } };
  const post = { operationId: "pay", requestBody: { content }, responses: { 200: { description: "Paid", content } } };
  const openapi = join(scratchFolder(), "bank.json");
  const info = { title: "Bank", version: "1" };
  writeFileSync(openapi, JSON.stringify({ openapi: "3.0.3", info, paths: { "/pay": { post } } }));
  const baseURL = `http://127.0.0.1:${server.address().port}`;
  const runtime = await startRuntime({ upstreams: { bank: { openapi, baseURL } } });
  const program = '(let [paid (tool/bank.pay {:body {:value 19.9M :fee "0.30"}})] (str (+ (:value paid) (:fee paid))))';
  expect((await runtime.eval(program)).value).toBe("0.30");
  expect(bodies).toEqual(['{"value":"19.90","fee":0.3}']);
});
