import { expect, it } from "vitest";
import { agent } from "../../src/index.ts";
import { formatOf } from "../../src/ledger/journal-format.ts";
import { bytesOf } from "../../src/models/model.ts";
import { fitted } from "../../src/models/prompts/transcript.ts";
import { counted, startRuntime } from "../support/runtime.ts";
import { events, json, startProvider, WIRES } from "./loopback.ts";

const POLICY = "Refund only what was paid.\nNever refund twice.";
const clerk = agent({ signature: "(order :string) -> :int", prompt: `${POLICY}\nSettle {{order}}.`, tools: ["pay"] });
const fenced = (program) => `\`\`\`clojure\n${program}\n\`\`\``;
const wireOf = (model) => WIRES[model.split(":")[0]];

/** The model takes three turns. */
const slowly = (model) => (response, request) => {
  const turns = JSON.stringify(request.body).split("turns are left").length;
  json(200, wireOf(model).reply(fenced(turns < 3 ? `(+ ${turns} 1)` : "(return 1)")))(response);
};

async function start(model, respond, settings = {}) {
  const { baseURL, requests } = await startProvider(respond);
  const models = { main: { model, baseURL, apiKey: "k-1", ...settings } };
  return { rt: await startRuntime({ models, tools: { pay: counted() }, agents: { clerk } }), requests };
}

/** The text of a request up to each of its marks, and then all of it. */
function prefixesOf({ body }) {
  const parts = [...(body.system ?? []), ...body.messages.flatMap(({ content }) => content)];
  const upTo = (end) => parts.slice(0, end).reduce((text, part) => text + (part.text ?? part), "");
  return [...parts.flatMap((part, index) => (part.cache_control ? upTo(index + 1) : [])), upTo(parts.length)];
}

it.each(["anthropic:claude-haiku-4-5", "openrouter:anthropic/claude-haiku-4.5"])(
  "marks for %s what the next turn and the next mission send again",
  async (model) => {
    const { rt, requests } = await start(model, slowly(model));
    await rt.run("clerk", { order: "A-1" }, { candidates: { prompts: ["Take care."] } });
    await rt.run("clerk", { order: "B-2" });
    const [first, second, third, other] = requests.map(prefixesOf);
    expect([first, second, third].map(({ length }) => length - 1)).toEqual([2, 3, 3]);
    expect(first[1]).toBe(first[0] + POLICY);
    expect(other.slice(0, 2)).toEqual(first.slice(0, 2));
    expect(other[2]).toContain(`${POLICY}\nSettle B-2.`);
    expect(third[2].startsWith(second[2])).toBe(true);
    expect(requests.flatMap(({ body }) => body.messages).filter((message) => "cache_control" in message)).toEqual([]);
  },
);

it.each([
  ["anthropic:m", { cache: false }],
  ["openai:gpt-4o", {}],
  ["google:m", {}],
  ["openrouter:openai/gpt-4o", {}],
  ["ollama:m", {}],
])("sends %s with %j no mark, and the same start from every runtime", async (model, settings) => {
  const sent = [];
  for (const order of ["A-1", "B-2"]) {
    const { rt, requests } = await start(model, json(200, wireOf(model).reply("(return 1)")), settings);
    await rt.run("clerk", { order });
    sent.push(JSON.stringify(requests[0].body).replaceAll(order, ""));
  }
  expect(sent[0]).toBe(sent[1]);
  expect(sent[0]).not.toMatch(/cache/i);
});

it("leaves the marks to an alias that sets its own", async () => {
  const cacheControl = { type: "ephemeral", ttl: "1h" };
  const { rt, requests } = await start("anthropic:m", slowly("anthropic:m"), {
    providerOptions: { anthropic: { cacheControl } },
  });
  await rt.run("clerk", { order: "A-1" });
  expect([requests[2].body.cache_control, prefixesOf(requests[2]).length]).toEqual([cacheControl, 1]);
});

// Each reports 1,000 tokens in, of which 800 were cached, and 10 out.
const ANTHROPIC = {
  input_tokens: 100,
  cache_read_input_tokens: 800,
  cache_creation_input_tokens: 100,
  output_tokens: 10,
};
const chat = (more) => ({
  usage: { prompt_tokens: 1000, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 800, ...more } },
});
const GOOGLE = { usageMetadata: { promptTokenCount: 1000, cachedContentTokenCount: 800, candidatesTokenCount: 10 } };
const PRICE = { input: 1e6, output: 5e6 };

it.each([
  ["anthropic:m", { usage: ANTHROPIC }, {}, 100 + 80 + 125 + 50],
  ["anthropic:m", { usage: ANTHROPIC }, { cacheRead: 0, cacheWrite: 2e6 }, 100 + 200 + 50],
  ["openrouter:anthropic/m", chat({ cache_write_tokens: 100 }), {}, 100 + 80 + 125 + 50],
  ["openai:gpt-4o", chat(), { cacheRead: 0.5e6 }, 200 + 400 + 50],
  ["openai:gpt-4o", chat(), {}, 1000 + 50],
  ["google:m", GOOGLE, { cacheRead: 0.25e6 }, 200 + 200 + 50],
])("prices the cached tokens of %s (%#)", async (model, reported, rates, cost) => {
  const reply = json(200, { ...wireOf(model).reply("(return 1)"), ...reported });
  const { rt } = await start(model, reply, { price: { ...PRICE, ...rates } });
  const { usage } = await rt.runOutcome("clerk", { order: "A-1" });
  expect(usage).toMatchObject({ inputTokens: 1000, cacheReadTokens: 800, outputTokens: 10, cost });
});

it("counts cached tokens in a stream, and over the candidates of a vote", async () => {
  const [opening, ...deltas] = WIRES.anthropic.deltas("(return 1)");
  const stream = events([{ ...opening, message: { usage: ANTHROPIC } }, ...deltas, ...WIRES.anthropic.end()]);
  const { rt } = await start("anthropic:m", stream, { timeoutMs: 400_000 });
  const { usage } = await rt.runOutcome("clerk", { order: "A-1" }, { candidates: { n: 3, quorum: 3 } });
  expect(usage).toMatchObject({ inputTokens: 3000, cacheReadTokens: 2400, cacheWriteTokens: 300 });
  // An older version would add these counts to nothing.
  expect(formatOf([{ type: "failure", usage }])).toBe(3);
});

it.each([
  [{ price: { ...PRICE, cacheRead: -1 } }, "cacheRead"],
  [{ cache: "no" }, "cache must be true or false"],
])("refuses %j", (settings, message) => expect(start("anthropic:m", undefined, settings)).rejects.toThrow(message));

it("keeps the start of a long transcript for many turns between cuts", () => {
  const messages = Array.from({ length: 401 }, (_, index) => ({
    role: index % 2 ? "assistant" : "user",
    content: String(index).padEnd(100, "."),
  }));
  const starts = new Set();
  for (let length = 201; length <= messages.length; length += 2) {
    const prompt = fitted(
      { system: "", messages: messages.slice(0, length) },
      { maxInputTokens: 4000 },
      { task: 0, writesMade: () => "" },
    );
    expect(bytesOf(prompt)).toBeLessThanOrEqual(16_000);
    starts.add(prompt.messages[1].content);
  }
  expect(starts.size).toBe(6);
});
