import { expect, test } from "vitest";
import { tool } from "../../src/index.ts";
import { playing } from "../interfaces/console/shop.mjs";
import { clerk, inChromium } from "./support.ts";

const setUp = inChromium();

const voters = (a, b) => ({
  models: { a: playing(a), b: playing(b) },
  agents: { clerk: { prompt: "Go", model: "a" } },
});
const VOTED = { candidates: { models: ["a", "b"] } };

/** Lets someone else decide in the instant between a click and its request. */
const overtake = (page, first) =>
  page.route(/\/(approve|resolve|pick)$/, (route) => first().then(() => route.continue()), { times: 1 });

test("whoever decides a plan, a doubt or a vote second is told for good, and keeps what they wrote", async () => {
  const { rt, client, sent, page, open, sees, decide, shows } = await setUp({
    ...voters("(return 1)", "(return 2)"),
    hasWorker: false,
  });
  const kept = () => page.getByLabel("What you wrote").inputValue();

  const { plan } = await rt.eval("(tool/refund {:cents 1})");
  await open(`plans/${plan.id}`);
  await page.getByLabel("Note", { exact: true }).fill("Photos checked");
  await overtake(page, () => client.plans.approve(plan.id, { by: "ann" }));
  await decide("Approve 1 write", "bob");
  await sees("Approved by ann");
  await page.reload();
  await shows("[role=alert] p", ["ann had already approved this plan."]);
  await page.getByText("came too late, and changed nothing").waitFor();
  expect(await kept()).toBe("Photos checked");

  const other = await rt.eval("(tool/refund {:cents 2})");
  await open(`plans/${other.plan.id}`);
  await page.getByLabel("Note", { exact: true }).fill("Half written");
  await client.plans.reject(other.plan.id, { by: "ann" });
  await sees("Your decision did not count");
  expect(await kept()).toBe("Half written");

  const [{ id }] = (await rt.eval("(tool/charge {})")).rows;
  await open(`doubts/${id}`);
  await page.getByLabel("It happened").check();
  await page.getByLabel("Its result").fill('"r-9"');
  await overtake(page, () => client.ledger.resolve(id, { notDone: true }, { by: "ann" }));
  await decide("Resolve", "bob");
  await sees("not done, by ann");
  await shows("[role=alert] p", ["This write has meanwhile been ruled not done, by ann."]);
  expect(await kept()).toBe('"r-9"');

  await rt.runOutcome("clerk", {}, { ...VOTED, mission: "split" });
  await open("votes/split");
  await overtake(page, () => client.votes.pick("split", 0, { by: "ann" }));
  await decide("Pick group 1", "bob");
  await sees("picked");
  await shows("[role=alert] p", ["ann had already picked group 0."]);
  expect(sent).toEqual([{ tool: "charge" }]);
});

test("a doubt shows the shape of its result and refuses another, and only an agent is offered a note", async () => {
  const { rt, page, open, sees, decide, press } = await setUp({
    ...clerk("(return (tool/refund {}))"),
    hasWorker: false,
  });
  const run = () => rt.eval("(:receipt (tool/bill {:cents 5}))", { mission: "m" });
  const [{ id }] = (await run()).rows;
  await open(`doubts/${id}`);
  await page.getByLabel("It happened").check();
  await sees("{receipt :int}");
  await page.getByLabel("Its result").fill('"ok"');
  await decide("Resolve");
  expect(await page.getByRole("alert").innerText()).toContain("does not fit bill");
  await expect(rt.ledger.resolve(id, { done: "ok" })).rejects.toThrow("returns {receipt :int}");
  await page.getByLabel("Its result").fill('{"receipt": 7}');
  await press("Resolve");
  await sees("done, by ops");
  expect((await run()).value).toBe(7);

  const offers = async ({ plan }) => {
    await open(`plans/${plan.id}`);
    await sees(plan.id);
    return page.getByLabel("let it go on").count();
  };
  expect([await offers(await rt.eval("(tool/refund {})")), await offers(await rt.runOutcome("clerk", {}))]).toEqual([
    0, 1,
  ]);
});

test("vote groups that differ at row 28 show that row and that field, and each has its total", async () => {
  const paying = (cents) =>
    `(doseq [n (range 30)] (tool/payout {:order (str "A-" n) :cents (if (= n 27) ${cents} 100)})) (return 1)`;
  const { rt, open, shows } = await setUp({ ...voters(paying(100), paying(90000)), hasWorker: false });
  const { groups } = await rt.runOutcome("clerk", {}, { ...VOTED, mission: "split" });
  const inOrder = (texts) => (groups[0].writes[27].args.cents === 100 ? texts : texts.toReversed());
  await open("votes/split");
  await shows(".call:has(.marked) > .faint", ["Row 28", "Row 28"]);
  await shows(".marked", inOrder(["cents 100", "cents 90000"]));
  await shows(".sums strong", inOrder(["30.00 USD", "929.00 USD"]));
});

test("rows are left out and edited, and only what was approved is sent", async () => {
  const { rt, sent, page, open, sees, press, decide, shows } = await setUp();
  const pay = (n) => `(tool/payout {:order "A-100${n}" :cents ${n}00})`;
  const program = `${pay(1)} (tool/email {:receipt (:receipt ${pay(2)})}) ${pay(3)} (tool/email {:order "A-1002"})`;
  await open(`plans/${(await rt.eval(program)).plan.id}`);
  await sees("Its receipt is the receipt in the result of row 2.");
  await page.getByLabel("Leave out row 2").check();
  await sees("Left out by you, since it needs row 2.");
  await shows(".amounts dd strong", ["4.00 USD", "2.00 USD"]);
  await press("Edit row 4");
  await page.getByLabel("New cents of row 4").fill("2,5");
  await page.getByLabel("Send row 5 all the same").check();
  await decide("Approve 3 writes");
  expect(await page.getByRole("alert").innerText()).toContain("The cents of row 4 is not JSON");
  await page.getByLabel("New cents of row 4").fill("250");
  await press("Approve 3 writes");
  await shows(".fate", ["paid", "left out", "left out", "done", "done"]);
  await sees("Edited by ops: cents was 300.");
  expect(sent).toEqual([
    { tool: "payout", order: "A-1001", cents: 100 },
    { tool: "payout", order: "A-1003", cents: 250 },
    { tool: "email", order: "A-1002" },
  ]);
});

test("a plan shows its approvers, its expiry and the quota that holds a write", async () => {
  const wire = tool({ approval: { approvers: 2, expiresMs: 7_500_000 }, run: () => 1 });
  const gift = tool({ quota: { amount: ({ cents }) => cents, max: 100, per: "day", over: "hold" }, run: () => 1 });
  const { rt, page, open, sees } = await setUp({ tools: { wire, gift }, hasWorker: false });
  const { plan } = await rt.eval("(tool/wire {}) (tool/gift {:cents 150})");
  await rt.plans.approve(plan.id, { by: "ann" });
  await open(`plans/${plan.id}`);
  for (const text of ["1 of 2 approvals", "Approved by ann", "It expires in 2 h, which rejects it."]) await sees(text);
  await page.getByText("quota to 150, and the most is 100 per day").waitFor();
});

test("a waiting mission is sent its signal and then undone, and schedules are listed", async () => {
  const schedules = { nightly: { cron: "30 2 29 2 *", timezone: "UTC", agent: "clerk" } };
  const { rt, sent, page, open, sees, press, decide, shows } = await setUp({ ...clerk("1"), runtime: { schedules } });
  const { plan } = await rt.eval('(tool/payout {:order "A-1" :cents 5}) (:ref (wait/signal "bank"))', { mission: "m" });
  await rt.plans.apply(plan.id, { by: "ann" });
  await open("missions/m");
  await sees("It waits for the signal bank.");
  await page.getByLabel("Its data").fill('{"ref": "B-7"}');
  await decide("Send bank");
  await sees("Signal bank sent by ops");
  await shows("[aria-label=Result] pre", ['"B-7"']);
  await press("Undo…");
  await decide("Undo the mission");
  await sees("Marked undone by ops");
  expect(sent.map(({ tool }) => tool)).toEqual(["payout", "undo"]);
  await open(`plans/${plan.id}`);
  await shows(".outcome", ["1 undone"]);
  await open("cluster");
  await sees("30 2 29 2 * (UTC)");
});

test("the decision on a long plan is one tap away on a phone, and one key away", async () => {
  const { rt, page, open, newTab } = await setUp({ hasWorker: false });
  const { plan } = await rt.eval("(doseq [n (range 60)] (tool/refund {:cents n}))");
  const phone = await newTab({ viewport: { width: 390, height: 700 } });
  const isInSight = async (name) => {
    const { y, height } = await phone.page.getByRole("button", { name }).boundingBox();
    return y >= 0 && y + height <= 700;
  };
  await phone.open(`plans/${plan.id}`);
  await phone.page.getByLabel("Leave out row 20").scrollIntoViewIfNeeded();
  expect([await isInSight("Approve 60"), await isInSight("Go to the decision")]).toEqual([false, true]);
  await phone.press("Go to the decision");
  expect(await isInSight("Approve 60")).toBe(true);

  await open(`plans/${plan.id}`);
  await page.getByLabel("Your name").waitFor();
  for (const key of ["d", "o", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await page.getByText("Approved by o").waitFor();
});
