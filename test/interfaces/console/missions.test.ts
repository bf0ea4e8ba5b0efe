import { expect, test } from "vitest";
import { historyOf } from "../../../src/interfaces/console/history.ts";
import { onEachStore } from "../../support/runtime.ts";
import { playing } from "./shop.mjs";
import { openConsole } from "./support.ts";

const outline = ({ steps }) =>
  steps.items.map(({ depth, kind, name, marks }) => [depth, kind, name, ...marks].join(" "));

onEachStore("listing missions in the console", (newStore) => {
  test("they are filtered, searched, paged and counted", async () => {
    const { rt, get } = await openConsole({ store: await newStore() });
    for (const number of [1, 10, 11, 2, 3])
      await rt.eval(number === 2 ? "(fail 1)" : "1", {
        mission: `m${number}`,
        tenant: number > 2 ? "acme" : undefined,
      });
    const names = async (query) => (await get(`/api/missions?${query}`)).items.map(({ mission }) => mission).join(" ");
    const { next, states } = await get("/api/missions?limit=3");
    expect(states).toMatchObject({ returned: 4, "subject-failure": 1, queued: 0 });
    expect([await names("limit=3"), await names(`after=${next}`)]).toEqual(["m3 m2 m11", "m10 m1"]);
    expect(await names("state=subject-failure")).toBe("m2");
    expect(await names("tenant=acme&state=returned")).toBe("m3 m11 m10");
    expect(await names("search=m1")).toBe("m1 m11 m10");
    expect((await get("/api/missions/m3")).httpStatus).toBe(404);
    expect((await get("/api/missions/m3?tenant=acme")).value).toEqual({ text: "1" });

    const ended = async (span) =>
      (await get(`/api/activity?span=${span}`)).periods.reduce(
        (sum, { outcomes }) => sum + (outcomes.returned ?? 0),
        0,
      );
    expect(await Promise.all(["hour", "day", "week"].map(ended))).toEqual([4, 4, 4]);
    await rt.eval("1", { mission: "later" });
    expect(await ended("hour")).toBe(5);
  });
});

test("a history has children under their calls, and marks what failed, was replayed and was held", async () => {
  const mail = "(tool/email {:to 1})";
  const { rt, get } = await openConsole({
    agents: {
      clerk: { prompt: "Settle it.", model: "main", tools: ["*"] },
      helper: { prompt: "Help.", model: "small" },
    },
    models: {
      main: playing(`(/ 1 ${mail})`, `${mail} (tool/helper {}) (tool/refund {:cents 1}) (return 1)`),
      small: playing("(return (tool/echo {}))"),
    },
  });
  const { plan } = await rt.runOutcome("clerk", {}, { mission: "m" });
  const { usage } = await rt.plans.apply(plan.id, { by: "ops" });
  const view = await get("/api/missions/m");
  expect(outline(view).slice(0, 10)).toEqual([
    "0 prompt clerk",
    "0 model Turn 1 recovered",
    "1 write email",
    "0 model Turn 2",
    "1 write email replayed",
    "1 agent helper",
    "2 prompt helper",
    "2 model Turn 1",
    "3 read echo",
    "1 write refund held",
  ]);
  expect(outline(view)).toContain("0 note Approved by ops");
  expect(outline(view).at(-1)).toBe("1 write refund");
  expect(view.steps.items.reduce((sum, { tokens = 0 }) => sum + tokens, 0)).toBe(
    usage.inputTokens + usage.outputTokens,
  );
  expect(outline(await get("/api/missions/m?steps=failed"))).toEqual(["0 model Turn 1 recovered"]);

  await rt.missions.prune({ olderThanMs: 0 });
  expect(await get("/api/missions/m")).toMatchObject({ pruned: true, steps: { total: 0 } });
  expect(await get(`/api/plans/${plan.id}`)).toMatchObject({ state: "carried-out", mission: { pruned: true } });
});

test("approved writes are drawn in the order that they were sent, without the wait for approval", () => {
  const call = (id, how, ms, at = 5000) => ({
    type: "call",
    kind: "tool",
    name: "pay",
    turn: "1",
    args: {},
    reply: {},
    id,
    how,
    ms,
    at,
  });
  const ids = ["0", "1.0.0", "1.1.0", "2"];
  const { lines, workingMs } = historyOf([
    ...ids.map((id) => call(id, "held", 0)),
    { type: "rewind", to: 0, decision: { by: "ops", writes: [] } },
    ...ids.map((id) => call(id, "sent", 100)),
    call("3", "read", 50, 9_000_000),
  ]);
  expect(lines.slice(5).map(({ bar }) => bar.start)).toEqual([0, 100, 100, 200, 300]);
  expect(workingMs).toBe(350);
});

test("a mined skill is shown with its source, its origins and the one command that it is ready for", async () => {
  const main = playing("(defn net [cents] (- cents 30))\n(return (net 100))");
  const { rt, get } = await openConsole({ models: { main }, agents: { clerk: { prompt: "Go" } } });
  for (const mission of ["a", "b", "c"]) await rt.runOutcome("clerk", {}, { mission });
  await rt.skills.mine();
  const [{ id, flag }] = (await get("/api/skills")).items;
  const { draft, origins, commands } = await get(`/api/skills/${id}`);
  expect([flag, draft.text]).toEqual(["untested", expect.stringContaining("(- cents 30)")]);
  expect((await get(`/api/missions/${origins[0].id}`)).mission).toBe(origins[0].mission);
  expect(commands).toEqual({ bench: `onceover skills bench ${id} corpus` });
});

test("a queued mission is cancelled in its canceller's name", async () => {
  const { client, get, post } = await openConsole();
  await client.submit("clerk", {}, { mission: "a/b?.." });
  const [{ id }] = (await get("/api/missions")).items;
  expect(await post(`/api/missions/${id}/cancel`, { by: "ops" })).toMatchObject({ state: "cancelled" });
  expect((await client.missions.get("a/b?..")).cancellation.by).toBe("ops");
});
