import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** A provider on loopback. Each request is answered by `server.respond(response, request)`. */
export async function startProvider(respond = undefined) {
  const provider = { requests: [], respond, baseURL: "" };
  const server = createServer(async (incoming, response) => {
    const chunks = await incoming.toArray();
    const request = { url: incoming.url, headers: incoming.headers, body: JSON.parse(Buffer.concat(chunks)) };
    provider.requests.push(request);
    provider.respond(response, request);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  provider.baseURL = `http://127.0.0.1:${server.address().port}/v1`;
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return provider;
}

export const json =
  (status, body, headers = {}) =>
  (response) =>
    response
      .writeHead(status, { "content-type": "application/json", ...headers })
      .end(typeof body === "string" ? body : JSON.stringify(body));

/** With `reset`, the connection is destroyed once the events have been sent. */
export const events =
  (chunks, { reset = false } = {}) =>
  (response) => {
    const named = (chunk) => (chunk.type ? `event: ${chunk.type}\n` : "");
    const text = chunks.map((chunk) => `${named(chunk)}data: ${JSON.stringify(chunk)}\n\n`).join("");
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (reset) response.write(text, () => response.destroy());
    else response.end(text);
  };

// Each wire format reports 11 tokens in and 7 out.

const openai = {
  reply: (content, finish_reason = "stop", more = {}) => ({
    choices: [{ index: 0, message: { role: "assistant", content, ...more }, finish_reason }],
    usage: { prompt_tokens: 11, completion_tokens: 7 },
  }),
  length: "length",
  call: (input) =>
    openai.reply(null, "tool_calls", {
      tool_calls: [{ id: "c", type: "function", function: { name: "run_program", arguments: JSON.stringify(input) } }],
    }),
  deltas: (...texts) => texts.map((content) => ({ choices: [{ index: 0, delta: { content } }] })),
  end: (finish_reason = "stop") => [
    { choices: [{ index: 0, delta: {}, finish_reason }], usage: { prompt_tokens: 11, completion_tokens: 7 } },
  ],
};

const anthropic = {
  reply: (text, stop_reason = "end_turn") => ({
    type: "message",
    content: [{ type: "text", text }],
    stop_reason,
    usage: { input_tokens: 11, output_tokens: 7 },
  }),
  length: "max_tokens",
  call: (input) => ({
    ...anthropic.reply("", "tool_use"),
    content: [{ type: "tool_use", id: "c", name: "run_program", input }],
  }),
  deltas: (...texts) => [
    { type: "message_start", message: { usage: { input_tokens: 11 } } },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    ...texts.map((text) => ({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } })),
  ],
  end: (stop_reason = "end_turn") => [
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 7 } },
    { type: "message_stop" },
  ],
};

const candidate = (part, finishReason) => ({
  candidates: [{ content: { role: "model", parts: [part] }, finishReason }],
  usageMetadata: { promptTokenCount: 11, candidatesTokenCount: 7 },
});

const google = {
  reply: (text, finishReason = "STOP") => candidate({ text }, finishReason),
  length: "MAX_TOKENS",
  call: (args) => candidate({ functionCall: { name: "run_program", args } }, "STOP"),
  deltas: (...texts) => texts.map((text) => candidate({ text })),
  end: (finishReason = "STOP") => [candidate({ text: "" }, finishReason)],
};

export const WIRES = { openai, anthropic, google, openrouter: openai, ollama: openai, "openai-compatible": openai };
