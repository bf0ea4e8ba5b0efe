import { expect, it } from "vitest";
import { z } from "zod";
import { agent } from "../../src/index.ts";
import { startRuntime } from "../support/runtime.ts";

async function ask(spec, args, ...replies) {
  const requests = [];
  const main = (request) => replies[Math.min(requests.push(request), replies.length) - 1];
  const rt = await startRuntime({ models: { main } });
  return { outcome: await rt.runOutcome(agent({ mode: "text", ...spec }), args), requests };
}

it("gives the reply itself for a string, and shows the model every input whole but for secrets", async () => {
  const [text, rows] = ["word ".repeat(5000), Array.from({ length: 500 }, (_, id) => ({ id }))];
  const { outcome, requests } = await ask(
    { signature: "(text :string, rows [:map], pin :string) -> :string", prompt: "Sum up: {{text}}", secret: ["pin"] },
    { text, rows, pin: "4711" },
    "```clojure\n(return 1)\n```",
  );
  expect(outcome).toMatchObject({ value: "```clojure\n(return 1)\n```", usage: { turns: 1, modelCalls: 1 } });
  expect(requests[0].messages[0].content).toBe(`Sum up: ${text}\n\nrows:\n${JSON.stringify(rows)}\n\npin:\n[redacted]`);
  expect(requests[0].system).not.toMatch(/Lisp/);
});

it("validates JSON, and retries with what was wrong", async () => {
  const { outcome, requests } = await ask(
    { signature: "() -> {id :int}", prompt: "Which?" },
    {},
    "{id: 1}",
    '{"id": true}',
    'Sorry.\n```json\n{"id": 9007199254740993}\n```',
  );
  expect(outcome.value).toEqual({ id: 9007199254740993n });
  expect(requests[0].system).toMatch(/"id":\{"type":"integer"/);
  expect(requests[1].messages.at(-1).content).toMatch(/not valid JSON/);
  expect(requests[2].messages.at(-1).content).toMatch(/id: expected :int/);
});

it("takes a bare word for an enum, and fails when its turns run out", async () => {
  const spec = { output: z.enum(["spam", "ham"]), prompt: "Which?", turns: 2 };
  expect((await ask(spec, {}, "ham\n")).outcome.value).toBe("ham");
  expect((await ask(spec, {}, "eggs")).outcome).toMatchObject({
    error: { reason: "invalid-return" },
    usage: { turns: 2 },
  });
});

it("refuses tools and unknown modes", () => {
  expect(() => agent({ mode: "text", prompt: "x", tools: ["pay"] })).toThrow(/no tools/);
  expect(() => agent({ mode: "json", prompt: "x" })).toThrow(/"program" or "text"/);
});

it("fills a placeholder from a field that is spelt with underscores, as a program's prompt does", async () => {
  const spec = { signature: "(ticket :map) -> :string", prompt: "Sum up {{ticket.order-id}}" };
  const { requests } = await ask(spec, { ticket: { order_id: "A-1" } }, "Done.");
  expect(requests[0].messages[0].content).toMatch(/^Sum up A-1\n/);
});
