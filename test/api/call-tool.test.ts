import { expect, it } from "vitest";
import { z } from "zod";
import { callTool, Declined, ToolCallError, tool } from "../../src/index.ts";
import { counted, startRuntime } from "../support/runtime.ts";

it.each([
  ["a quoted number", { signature: "(order_id :int) -> :any" }, { "order-id": "7" }, '{:order-id "7"}'],
  ["an unknown argument", { signature: "(n :int) -> :any" }, { m: 1 }, "{:m 1}"],
  ["a default", { input: z.object({ n: z.number().default(3) }) }, {}, "{}"],
  ["a wrong result", { signature: "() -> :int", effect: "read" }, {}, "{}"],
  ["a missing key", { once: true }, {}, "{}"],
  ["a key", { once: true }, { "idempotency-key": "k" }, '{:idempotency-key "k"}'],
  ["a business key that is empty", { once: { key: ({ id }) => id } }, {}, "{}"],
])("treats %s as a mission does", async (_, spec, args, written) => {
  const echo = tool({ ...spec, run: (given) => given });
  const rt = await startRuntime({ store: ":memory:", tools: { echo } });
  const { value, error } = await rt.eval(`(tool/echo (identity ${written}))`);
  const alone = await callTool(echo, args, { name: "echo" }).catch((thrown) => thrown);
  if (error)
    expect([alone instanceof ToolCallError, alone.reason, alone.message]).toEqual([true, error.reason, error.message]);
  else expect(alone).toEqual(value);
});

it("gives the tool its context, and hides credentials that it quotes", async () => {
  const options = { mission: "m", tenant: "t", context: { user: 1 }, idempotencyKey: "k", credentials: "tok-12345678" };
  const given = [];
  const write = tool({ run: (_, call) => given.push(call) && call.credentials });
  expect(await callTool(write, {}, options)).not.toContain("tok-");
  expect(given[0]).toMatchObject({ ...options, signal: expect.any(AbortSignal) });
  const keyOf = (effect) => callTool(tool({ effect, run: (_, call) => call.idempotencyKey }));
  expect(await keyOf("read")).toBe("");
  expect(await keyOf("write")).not.toBe(await keyOf("write"));
});

it("throws what the tool throws, and keeps its timeout", async () => {
  const declined = new Declined("No funds.");
  await expect(callTool(tool({ run: () => Promise.reject(declined) }))).rejects.toBe(declined);
  await expect(callTool(tool({ timeoutMs: 1, run: () => new Promise(() => {}) }))).rejects.toThrow(/within 1 ms/);
});

it("refuses what is not a tool or an option, and calls nothing", async () => {
  const pay = counted();
  await expect(callTool(pay.spec)).rejects.toThrow(/made with tool/);
  await expect(callTool(pay, {}, { tennant: "t" })).rejects.toThrow(/tenant/);
  expect(pay.calls).toEqual([]);
});
