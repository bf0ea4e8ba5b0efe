import { expect, it } from "vitest";
import { z } from "zod";
import { agent, tool } from "../../src/index.ts";
import { startRuntime } from "../support/runtime.ts";

const TOKEN = "sk-live-4242424242";
const withToken = (token) => ({ output: z.object({ token }) });

it.each([
  ["a signature", { signature: "() -> {token :int}" }, /token: expected :int, got string/],
  [
    "a schema's own words",
    withToken(z.string().refine(() => false, { error: ({ input }) => `${input} is old` })),
    /is old/,
  ],
  ["a transform that throws", withToken(z.string().transform((text) => JSON.parse(text))), /cannot be used/],
])("quotes no secret of a result that is refused by %s", async (_, contract, said) => {
  for (const effect of ["read", "write"]) {
    const login = tool({ ...contract, effect, run: () => ({ token: TOKEN }) });
    const rt = await startRuntime({ tools: { login, other: tool({ secret: ["token"], run: () => 1 }) } });
    const { error } = await rt.eval("(tool/login)");
    expect(error).toMatchObject({ reason: "invalid-result", message: expect.stringMatching(said) });
    expect(error.message).not.toContain("sk-live");
  }
});

it.each([
  ["a workflow", { program: `{:token "${TOKEN}"}` }],
  ["a text agent", { mode: "text", prompt: "Make a token.", turns: 1 }],
])("quotes no secret of what %s returns against its signature", async (_, body) => {
  const rt = await startRuntime({ models: { main: () => JSON.stringify({ token: TOKEN }) } });
  const { error } = await rt.runOutcome(agent({ ...body, signature: "() -> {token :int}", secret: ["token"] }));
  expect(error.message).toMatch(/token: expected :int, got string\.$/);
});

it("hides a secret that a session's failed program copied into a write", async () => {
  const login = tool({ effect: "read", secret: ["token"], run: () => ({ token: TOKEN }) });
  const session = (await startRuntime({ tools: { login, pay: tool({ run: () => 1 }) } })).session();
  await session.eval("(tool/pay {:memo (:token (tool/login))}) (fail 1)");
  const { error } = await session.eval("(tool/pay {}) (fail (str (mission/writes)))");
  expect(error.message).toContain(':memo "[redacted]"');
});

it("quotes no secret of an agent's input that is not valid", async () => {
  const echo = agent({ signature: "(token :int) -> :any", secret: ["token"], program: "1" });
  const { error } = await (await startRuntime({})).runOutcome(echo, { token: TOKEN });
  expect(error.message).toMatch(/token: expected :int, got string\.$/);
});
