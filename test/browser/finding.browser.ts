import { expect, onTestFinished, test } from "vitest";
import { beat } from "../../src/cluster/heartbeat.ts";
import { usingDatabase } from "../../src/interfaces/cli/store.ts";
import { corpusOf } from "../evaluation/corpus/support.ts";
import { playing } from "../interfaces/console/shop.mjs";
import { startRedis } from "../support/redis.mjs";
import { scratchFolder } from "../support/runtime.ts";
import { clerk, inChromium } from "./support.ts";

const setUp = inChromium();

test("an order id finds the missions that wrote it, that hold a write of it, and that are labelled with it", async () => {
  const { rt, page, open, shows } = await setUp({ hasWorker: false });
  await rt.eval('(tool/email {:order "A-1042"})', { mission: "wrote" });
  await rt.eval('(tool/refund {:order "A-1042"})', { mission: "holds" });
  await rt.eval("1", { mission: "labelled", labels: { order: "A-1042" } });
  await rt.eval('(tool/email {:order "A-7777"})', { mission: "another" });
  await open("missions");
  await page.getByLabel("Search").fill("a-1042");
  await shows("td.name", ["holds", "labelled", "wrote"]);
});

test("the line that ended a mission is marked, and a turn that was recovered from is not red", async () => {
  const { rt, open, shows } = await setUp({
    ...clerk("(tool/email {}) (/ 1 nil)", '(def a 1)\n(fail "Too late.")'),
    hasWorker: false,
  });
  await rt.runOutcome("clerk", {}, { mission: "agent" });
  await open("missions/agent");
  await shows(".step .badge.bad", ["ended it"]);
  await shows(".step .badge.quiet", ["recovered", "unsent"]);
  await shows("li:not(.recovered) .line.fails", ['(fail "Too late.")']);
  await rt.eval("(def a 1)\n(/ a nil)\n(inc a)", { mission: "workflow" });
  await open("missions/workflow");
  await shows(".line.fails", ["(/ a nil)"]);
  await shows(".step .badge", ["ended it"]);
});

test("a batch, its mission, that mission's vote and plan, and the plan's doubt link to one another", async () => {
  const main = playing("(tool/refund {}) (tool/charge {}) (return 1)");
  const { rt, open, follow, shows } = await setUp({ ...clerk(), models: { main } });
  await rt.batch("clerk", [{ ticket: "t1" }], { name: "may/june", idColumn: "ticket", candidates: { n: 2 } });
  await rt.plans.apply((await rt.plans.list())[0].id, { by: "ann" });
  await open("cluster");
  for (const [link, heading] of [
    ["may/june", "Missions"],
    ["may/june/t1", "may/june/t1"],
    ["Its votes", "Votes for may/june/t1"],
    [/^plan-/, "2 writes for may/june/t1"],
    ["in doubt", "charge for may/june/t1"],
    [/^plan-/, "2 writes for may/june/t1"],
    ["may/june/t1", "may/june/t1"],
    ["may/june", "Missions"],
  ]) {
    await follow(link);
    await shows("h1", [heading]);
  }
});

test("a frozen Redis brings a warning, and fresh data follows its thaw", async () => {
  const redis = await startRedis();
  onTestFinished(redis.stop);
  const { rt, page, open, sees } = await setUp({ store: redis.url, hasWorker: false });
  await rt.eval("1", { mission: "before" });
  await open("missions");
  await sees("before");
  redis.process.kill("SIGSTOP");
  try {
    await page.getByRole("alert").getByText("may be out of date").waitFor();
  } finally {
    redis.process.kill("SIGCONT");
  }
  await page.getByRole("alert").waitFor({ state: "detached" });
  await rt.eval("1", { mission: "after" });
  await sees("after");
});

test("the cluster shows stopped and dead workers as idle, a failed batch as failed, and a mission once", async () => {
  const { rt, client, worker, store, open, shows } = await setUp(clerk('(fail "No.")'));
  await rt.batch("clerk", [{ ticket: 1 }, { ticket: 2 }], { name: "doomed" });
  await rt.plans.apply((await rt.eval("(tool/refund {})")).plan.id, { by: "ann" });
  const [status] = await client.cluster.workers();
  await usingDatabase(store, (database) => beat(database, { ...status, id: "killed", active: 3, leaseMs: 0 }));
  await worker.close();
  await open("cluster");
  await expect.poll(async () => (await client.cluster.workers({ stopped: true })).length).toBe(2);
  await shows(".worker.stopped .badge", ["stopped"]);
  await shows(".worker.dead dt", ["Ended", "Last seen"]);
  await shows(".batches .state.bad", ["failed"]);
  await shows(".outcomes li > a", ["subject failure", "returned"]);
});

test("a promoted skill is listed, shows its draft apart, and offers only commands that are accepted", async () => {
  const spec = clerk("(defn net [cents] (- cents 30))\n(return (net 100))");
  const { rt, page, open, follow, shows } = await setUp({
    ...spec,
    hasWorker: false,
    runtime: { skills: scratchFolder() },
  });
  for (const mission of ["a", "b", "c"]) await rt.runOutcome("clerk", {}, { mission });
  const [{ id, source }] = (await rt.skills.mine()).skills;
  await rt.skills.bench(id, { corpus: await corpusOf(rt) });
  const offers = (...names) =>
    shows(
      ".copyable code",
      names.map((name) => expect.stringContaining(`skills ${name} ${id}`)),
    );
  await open(`skills/${id}`);
  await offers("bench", "promote");
  await rt.skills.promote(id, { by: "ann" });
  await rt.skills.edit(id, source.replace("30", "45"));
  await open();
  await follow("Skills");
  await follow(/net.*has a draft/);
  await offers("bench", "deprecate", "rollback");
  expect(await page.getByRole("region", { name: "Version 1, in force" }).innerText()).toContain("cents 30");
  expect(await page.getByRole("region", { name: "Draft, not in force" }).innerText()).toContain("cents 45");
});
