import * as six from "ai";
import * as seven from "ai-7";
import { expect, it } from "vitest";
import { z } from "zod";
import { TOOL_OPTIONS } from "../../../src/tools/tool.ts";
import { checkUpstream } from "../../../src/tools/upstreams/options.ts";
import { startRuntime } from "../../support/runtime.ts";

it.each([
  [6, six, "experimental_context"],
  [7, seven, "context"],
])("holds a write of version %i whose needsApproval reads the context", async (_, { tool, jsonSchema }, name) => {
  const sent = [];
  const pay = tool({
    inputSchema: jsonSchema({ type: "object", properties: { cents: { type: "integer" } } }),
    needsApproval: ({ cents }, options) => cents > options[name]?.limit,
    execute: ({ cents }, options) => sent.push([cents, options[name].limit]),
  });
  const rt = await startRuntime({ tools: { pay } });
  const statusOf = async (cents) => (await rt.eval(`(tool/pay {:cents ${cents}})`, { context: { limit: 9 } })).status;
  expect([await statusOf(10), await statusOf(9), sent]).toEqual(["planned", "returned", [[9, 9]]]);
});

it("gives hooks the context as its schema makes it, and sends nothing under one that does not fit", async () => {
  const sent = [];
  const fields = {
    description: ({ context }) => `Pays in ${context.currency ?? "euros"}.`,
    inputSchema: z.object({ cents: z.int() }),
    contextSchema: z.object({ user: z.string(), limit: z.int().default(5) }),
    execute: (_, { context }) => sent.push(context),
    replay: "never",
    metadata: {},
  };
  const guarded = seven.tool({ ...fields, needsApproval: ({ cents }, { context }) => cents > context.limit });
  const rt = await startRuntime({ tools: { guarded, plain: seven.tool(fields) } });
  const context = { user: "ann" };
  expect((await rt.eval("(doc tool/plain)")).value).toContain("Pays in euros.");
  expect((await rt.eval("(tool/guarded {:cents 6})", { context })).status).toBe("planned");
  expect((await rt.eval("(tool/guarded {:cents 1})")).status).not.toBe("returned");
  expect((await rt.eval("(tool/plain {:cents 1})")).error.message).toContain("context.user");
  await rt.eval("(tool/guarded {:cents 5})", { context });
  expect(sent).toEqual([{ user: "ann", limit: 5 }]);
});

it("refuses a toolApproval that would protect nothing", async () => {
  const pay = { ...seven.tool({ inputSchema: z.object({}), execute: () => 1 }), toolApproval: "user-approval" };
  await expect(startRuntime({ tools: { pay } })).rejects.toThrow("Give this tool approval");
});

it("takes every option of a tool as an upstream's rule, but for what the upstream brings", () => {
  const refused = TOOL_OPTIONS.filter((option) => {
    try {
      return checkUpstream("s", { command: "x", [option]: undefined });
    } catch {
      return true;
    }
  });
  expect(refused).toEqual(["description", "signature", "input", "output", "run"]);
});
