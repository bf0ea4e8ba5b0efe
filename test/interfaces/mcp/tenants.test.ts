import { expect, it } from "vitest";
import { codeMode } from "../../../src/index.ts";
import { Workspace } from "../../../src/interfaces/code-mode/workspace.ts";
import { toolsOf } from "../../../src/interfaces/mcp/tools.ts";
import { startRuntime } from "../../support/runtime.ts";

it.each(["a", "b", undefined])("shows a tenant's prelude in code mode only to that tenant, here %s", async (tenant) => {
  const rt = await startRuntime({
    preludes: [{ source: '(ns rates {:tenant "a"}) (defn discount "A rebate." [] 7)' }],
  });
  const workspace = new Workspace(rt, { tenant });
  const tools = toolsOf(workspace);
  const shown = [
    codeMode(rt, { tenant }).description,
    tools.get("eval").listing().description,
    JSON.stringify(await tools.get("search").call({ query: "rebate" }, { workspace })),
  ];
  expect(shown.map((text) => text.includes("rates/discount"))).toEqual(shown.map(() => tenant === "a"));
});
