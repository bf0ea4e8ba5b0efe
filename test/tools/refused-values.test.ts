import { expect, it } from "vitest";
import { z } from "zod";
import { tool } from "../../src/index.ts";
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
