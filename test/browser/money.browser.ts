import { expect, test } from "vitest";
import { tool } from "../../src/index.ts";
import { playing } from "../interfaces/console/shop.mjs";
import { startRuntime } from "../support/runtime.ts";
import { clerk, inChromium } from "./support.ts";

const setUp = inChromium();

const PAY_EACH = "(doseq [row data/rows] (try (tool/payout row) (catch Exception e nil)))";
const payouts = (rt, rows, mission) => rt.eval(PAY_EACH, { data: { rows }, mission });
/** The shop declines an order that starts with X. */
const thirty = (isDeclined) =>
  Array.from({ length: 30 }, (_, n) => ({ order: `${isDeclined(n) ? "X" : "A"}-${n}`, cents: 1000 }));

test("a plan says which rows were paid and which were declined, and totals each apart", async () => {
  const { rt, sent, page, open, decide, shows } = await setUp();
  const { plan } = await payouts(
    rt,
    thirty((n) => n % 10 === 4),
  );
  await open(`plans/${plan.id}`);
  await decide("Approve 30 writes");
  await shows(".outcome", ["27 paid, 3 declined"]);
  await shows(".title .badge.waits", ["partly applied"]);
  await shows(".amounts dd strong", ["270.00 USD", "30.00 USD"]);
  await shows(
    ".fate",
    thirty((n) => n % 10 === 4).map(({ order }) => (order.startsWith("X") ? "declined" : "paid")),
  );
  expect(await page.getByRole("rowgroup", { name: "Row 5", exact: true }).innerText()).toContain(
    "The card has expired.",
  );
  expect(sent).toHaveLength(30);

  const none = await payouts(rt, thirty(() => true).slice(0, 2));
  await rt.plans.apply(none.plan.id, { by: "ops" });
  await open(`plans/${none.plan.id}`);
  await shows(".outcome", ["2 declined"]);
  await shows(".title .badge.bad", ["not applied"]);
});

test("a plan that is cancelled part way says what it had paid, and what was in flight", async () => {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const pause = async () => sent.length === 12 && released;
  const { rt, sent, open, sees, shows } = await setUp({ pause });
  const { plan } = await payouts(
    rt,
    thirty(() => false),
    "m",
  );
  await rt.plans.approve(plan.id, { by: "ann" });
  await open(`plans/${plan.id}`);
  await shows(".outcome", ["11 paid, 1 in flight, 18 to be sent"]);
  await open("missions/m?steps=writes");
  await sees("in flight");
  await rt.missions.cancel("m", { by: "bob" });
  release();
  await rt.wait("m");
  await open(`plans/${plan.id}`);
  await shows(".outcome", ["12 paid, 18 unsent"]);
  await shows(".title .badge", ["cancelled"]);
  await shows("[role=status] strong", ["Approved by ann", "Cancelled by bob"]);
  expect(sent).toHaveLength(12);
});

test("an approved plan whose recheck fails is in the inbox with its reason, and can be tried again", async () => {
  let isDown = false;
  const balance = tool({ effect: "read", run: () => (isDown ? Promise.reject(new Error("The bank is down.")) : 500) });
  const { rt, sent, page, open, sees, decide, follow, shows } = await setUp({ tools: { balance } });
  const { plan } = await rt.eval('(tool/payout {:order "A-1" :cents (tool/balance)})', { mission: "m" });
  isDown = true;
  await rt.plans.approve(plan.id, { by: "ann" });
  await rt.wait("m");
  await open();
  await sees("Stalled plans");
  await follow(/payout/);
  await page.getByText("The bank is down.").waitFor();
  isDown = false;
  await decide("Try again");
  await shows(".outcome", ["1 paid"]);
  await sees("Tried again by ops");
  expect(sent).toEqual([{ tool: "payout", order: "A-1", cents: 500 }]);
});

test("an approved plan that no worker fits is in the inbox with what is missing", async () => {
  const { rt, client, store, page, open, follow } = await setUp({ hasWorker: false });
  const { plan } = await rt.eval("(tool/refund {})");
  await (await startRuntime({ store })).worker();
  await client.plans.approve(plan.id, { by: "ann" });
  await open();
  await follow(/refund.*stranded/);
  await page.getByText("the tool refund is missing").waitFor();
});

test("totals are exact, by currency, and only of what a summary calls an amount", async () => {
  const { rt, open, shows } = await setUp({ hasWorker: false });
  const rows = [
    { order: "A-1", cents: 10, account: 4001 },
    { order: "A-2", cents: 20, account: 4002 },
    { order: "A-3", cents: 5000, currency: "JPY", account: 4003 },
  ];
  const program = `${PAY_EACH} (tool/refund {:cents 7 :account 1}) (tool/refund {:cents 8 :account 2})`;
  await open(`plans/${(await rt.eval(program, { data: { rows } })).plan.id}`);
  await shows(".sums > span", [
    "0.30 USD payout × 2, largest 0.20 USD",
    "5,000 JPY payout × 1",
    "2 writes with no stated amount",
  ]);
});

test("a cancelled mission keeps its write in doubt, and then its ruling, and promises no re-send", async () => {
  const { rt, sent, page, open, sees, follow, decide, shows } = await setUp();
  await rt.eval("(tool/charge {:cents 5})", { mission: "m" });
  await rt.missions.cancel("m", { by: "bob" });
  await open("missions/m");
  await shows(".step .badge", ["in doubt"]);
  await follow("Resolve it");
  await page.getByLabel("It did not happen").check();
  await sees("Its mission was cancelled, so nothing will send it again.");
  await page.getByLabel("It happened").check();
  await page.getByLabel("Its result").fill("77");
  await decide("Resolve");
  await sees("done, by ops");
  await open("missions/m");
  await sees("Ruled done by ops");
  await shows(".step .badge", ["done"]);
  expect(sent).toHaveLength(1);
});

test("a mission's header adds up its history over every attempt", async () => {
  const models = { main: playing("1", '(fail "No.")'), better: playing("(return 1)") };
  const { rt, page, open, shows } = await setUp({ ...clerk(), models, hasWorker: false });
  const first = await rt.runOutcome("clerk", {}, { mission: "m", model: "main" });
  const second = await rt.runOutcome("clerk", {}, { mission: "m", model: "better" });
  await open("missions/m");
  await shows(".kind.model + strong", ["Turn 1", "Turn 2", "Turn 1"]);
  const figure = (name) => page.locator(`.figures dt:text-is("${name}") + dd`).innerText();
  expect([await figure("Attempts"), await figure("Turns"), await figure("Cost")]).toEqual([
    "2",
    "3",
    (first.usage.cost + second.usage.cost).toFixed(4),
  ]);
});
