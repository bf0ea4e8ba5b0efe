import { expect, it } from "vitest";
import { startRuntime } from "../../support/runtime.ts";
import { mcpServer, said } from "./service.ts";

it.each([
  [{ approval: false }, "in-doubt"],
  [{ approval: false, declined: true }, "subject-failure"],
  [{ effect: "read" }, "returned"],
])("an MCP result that says it failed, under %o, ends as %s", async (rules, status) => {
  const { url } = await mcpServer({ post: (reply) => reply(said('{"ok": false, "error": "not_in_channel"}')) });
  const rt = await startRuntime({ upstreams: { chat: { url, ...rules } } });
  expect((await rt.eval("(tool/chat.post {})")).status).toBe(status);
});
