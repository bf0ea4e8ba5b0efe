import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, jsonSchema, stepCountIs, tool } from "ai";
import { expect, it } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { codeMode } from "../../../src/index.ts";
import { json, startProvider, WIRES } from "../../models/loopback.ts";
import { counted, startRuntime } from "../../support/runtime.ts";

/** Runs `generateText` against a model on loopback that sends these programs in turn. */
async function converse(run_program, ...programs) {
  const provider = await startProvider((response) => {
    const program = programs[provider.requests.length - 1];
    json(200, program ? WIRES.openai.call({ program }) : WIRES.openai.reply("Done."))(response);
  });
  const model = createOpenAICompatible({ name: "loopback", baseURL: provider.baseURL })("m");
  const { text } = await generateText({ model, tools: { run_program }, prompt: "Go", stopWhen: stepCountIs(9) });
  const { messages, tools } = provider.requests.at(-1).body;
  return {
    text,
    offered: tools[0].function,
    results: messages.filter(({ role }) => role === "tool").map((m) => m.content),
  };
}

it("runs code mode in generateText, with a session, whole 64-bit ids and a person's review", async () => {
  const refund = counted({ description: "Refund an order", signature: "(id :int) -> {receipt :string}" });
  const rt = await startRuntime({ tools: { refund } });
  const review = ({ writes }) => ({ approved: writes[0].args.id !== 2, by: "ann" });
  const { text, offered, results } = await converse(
    codeMode(rt, { data: { id: 9007199254740993n }, review }),
    "(def id data/id) id",
    "(def paid (tool/refund {:id id}))",
    "(:receipt paid)",
    "(tool/refund {:id 2})",
    "(nope)",
  );
  expect(offered).toMatchObject({
    parameters: { required: ["program"] },
    description: expect.stringMatching(/data\/id.*tool\/refund \(id :int\)/s),
  });
  expect(results[0]).toBe('{"status":"returned","value":9007199254740993}');
  expect(results.slice(2).map((result) => JSON.parse(result))).toMatchObject([
    { value: "r1" },
    { status: "cancelled" },
    { status: "subject-failure", error: { line: 1 } },
  ]);
  expect([text, refund.calls]).toEqual(["Done.", [{ id: 9007199254740993n }]]);
});

it("holds code mode's writes unless they are allowed", async () => {
  const pay = counted();
  const rt = await startRuntime({ tools: { pay } });
  const { results } = await converse(codeMode(rt), "(tool/pay {})");
  expect([JSON.parse(results[0]).status, pay.calls.length]).toEqual(["planned", 0]);
  await converse(codeMode(rt, { writes: "allow" }), "(tool/pay {})");
  expect(pay.calls.length).toBe(1);
  expect(() => codeMode(rt, { writes: "yes" })).toThrow('"hold" or "allow"');
});

const ORDER = { type: "object", properties: { cents: { type: "integer", minimum: 1 } }, required: ["cents"] };

it.each([
  ["zod", z.object({ cents: z.int().min(1) })],
  ["zod 3", z3.object({ cents: z3.number().int().min(1) })],
  ["jsonSchema", jsonSchema(ORDER)],
  ["a lazy schema", () => jsonSchema(Promise.resolve(ORDER))],
])("takes a tool whose input is %s as a write, with its validation and its needsApproval", async (_, inputSchema) => {
  const calls = [];
  const pay = tool({
    description: "Pay",
    inputSchema,
    needsApproval: async ({ cents }) => cents > 100,
    execute: (args, { toolCallId, abortSignal, experimental_context }) =>
      calls.push([args.cents, typeof toolCallId, abortSignal.aborted, experimental_context]),
  });
  const rt = await startRuntime({ tools: { pay } });
  expect((await rt.eval("(doc tool/pay)")).value).toBe("tool/pay (cents :int) -> :any ; write. Pay");
  expect((await rt.eval("(tool/pay {:cents 0})")).error.reason).toBe("invalid-arguments");
  expect((await rt.eval("(tool/pay {:cents 5})", { dryRun: true })).status).toBe("planned");
  expect((await rt.eval("(tool/pay {:cents 500})")).status).toBe("planned");
  expect((await rt.eval("(tool/pay {:cents 5})", { context: { user: 1 } })).effects[0].state).toBe("done");
  expect(calls).toEqual([[5, "string", false, { user: 1 }]]);
});

const OTHER_FIELDS = Object.fromEntries(
  "title type strict metadata providerOptions inputExamples onInputStart onInputDelta toModelOutput _meta"
    .split(" ")
    .map((field) => [field, undefined]),
);

it("takes our rules beside a tool's own fields, and a stream's last value", async () => {
  const inputSchema = z.object({ id: z.string() });
  async function* execute() {
    yield "looking";
    yield { sky: "clear", extra: 1 };
  }
  const weather = tool({ inputSchema, outputSchema: z.object({ sky: z.string() }), execute, ...OTHER_FIELDS });
  const tools = { look: { ...weather, effect: "read" }, send: { ...weather, once: { key: ({ id }) => id } } };
  const rt = await startRuntime({ tools });
  expect((await rt.eval('[(doc tool/look) (tool/look {:id "a"})]', { dryRun: true })).value).toEqual([
    "tool/look (id :string) -> {sky :string} ; read",
    { sky: "clear", extra: 1 },
  ]);
  await rt.eval('(tool/send {:id "a"})');
  expect((await rt.eval('(tool/send {:id "a"})')).error.reason).toBe("already-done");
  const start = (bad) => startRuntime({ tools: { bad } });
  await expect(start({ ...weather, aproval: true })).rejects.toThrow(/tool bad .* no option aproval/);
  await expect(start({ ...weather, effect: "read", needsApproval: true })).rejects.toThrow("approval is for writes");
  await expect(start(tool({ inputSchema }))).rejects.toThrow("it has no execute");
});
