import { expect, it, onTestFinished, vi } from "vitest";
import { Metrics } from "../../src/cluster/metrics.ts";
import { agent, Declined, scriptedModel, tool } from "../../src/index.ts";
import { startRuntime } from "../support/runtime.ts";

const samplesIn = (text) =>
  Object.fromEntries([...text.matchAll(/^onceover_(.*) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]));

async function startWorker() {
  const tools = {
    look: tool({ effect: "read", run: () => 1 }),
    pay: tool({ approval: true, run: () => "paid" }),
    refuse: tool({ run: () => Promise.reject(new Declined("No.")) }),
    lose: tool({ run: () => Promise.reject(new Error("Lost.")) }),
  };
  const agents = {
    clerk: agent({ prompt: "Pay.", tools: ["*"] }),
    loser: agent({ program: "(try (tool/refuse) (catch Exception e nil)) (tool/lose)", tools: ["*"] }),
  };
  const main = scriptedModel(...Array(2).fill("(return (tool/pay {:n (tool/look)}))"));
  const rt = await startRuntime({ store: ":memory:", tools, agents, models: { main } });
  const { healthPort } = await rt.worker({ healthPort: 0 });
  const scrape = async () => samplesIn(await (await fetch(`http://127.0.0.1:${healthPort}/metrics`)).text());
  return { rt, scrape, run: async (name) => rt.wait((await rt.submit(name)).mission) };
}

it("counts missions by agent, and by tool the calls that reached one", async () => {
  const { rt, scrape, run } = await startWorker();
  const { plan, mission } = await run("clerk");
  await rt.plans.approve(plan.id, { by: "ana", asRecorded: true });
  await Promise.all([rt.wait(mission), run("loser")]);
  await vi.waitFor(
    async () =>
      expect(await scrape()).toMatchObject({
        'missions_ended_total{agent="clerk",status="returned"}': 1,
        'missions_ended_total{agent="loser",status="in-doubt"}': 1,
        'model_calls_total{agent="clerk"}': 1,
        'model_calls_total{agent="loser"}': 0,
        'tool_runs_total{tool="look",effect="read",result="ok"}': 1,
        'tool_runs_total{tool="pay",effect="write",result="ok"}': 1,
        'tool_runs_total{tool="refuse",effect="write",result="declined"}': 1,
        'tool_runs_total{tool="lose",effect="write",result="error"}': 1,
        'tool_duration_seconds_count{tool="pay"}': 1,
      }),
    { timeout: 30_000 },
  );
});

it("gives the age of the oldest plan and doubt, until each is dealt with", async () => {
  const { rt, scrape, run } = await startWorker();
  const hours = async () => {
    const { oldest_plan_age_seconds, oldest_doubt_age_seconds } = await scrape();
    return [oldest_plan_age_seconds, oldest_doubt_age_seconds].map((seconds) => Math.round(seconds / 3600));
  };
  expect(await hours()).toEqual([0, 0]);
  const [first, doubted] = [await run("clerk"), await run("loser")];
  vi.useFakeTimers({ toFake: ["Date"], shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  vi.setSystemTime(Date.now() + 2 * 3_600_000);
  await run("clerk");
  vi.setSystemTime(Date.now() + 3_600_000);
  expect(await hours()).toEqual([3, 3]);
  await rt.plans.reject(first.plan.id, { by: "ana" });
  await rt.ledger.resolve(doubted.rows[0].id, { done: null });
  expect(await hours()).toEqual([1, 0]);
});

it("tells of a write that could not be undone, in a series that starts at 0 and in a warning", async () => {
  const charge = tool({ run: () => "charged", undo: () => Promise.reject(new Declined("It has settled.")) });
  const order = agent({ program: '(saga (tool/charge) (fail "No stock."))', tools: ["charge"] });
  const rt = await startRuntime({ store: ":memory:", tools: { charge }, agents: { order } });
  const log = [];
  const { healthPort } = await rt.worker({ healthPort: 0, log: (entry) => log.push(entry) });
  const standing = async () =>
    samplesIn(await (await fetch(`http://127.0.0.1:${healthPort}/metrics`)).text())['undos_total{result="standing"}'];
  expect(await standing()).toBe(0);
  await rt.submit("order");
  await vi.waitFor(async () => expect(await standing()).toBe(1), { timeout: 30_000 });
  expect(log.at(-1)).toMatchObject({ event: "mission-ended", level: "warn", notUndone: 1 });
});

it("bounds its labels, and gives no age while the store is away", async () => {
  const metrics = new Metrics();
  for (let n = 0; n < 1000; n++) metrics.countRun({ tool: `t${n}`, effect: "read", result: "ok", ms: 1 });
  const status = { active: 0, concurrency: 1, rssBytes: 1, tree: [] };
  await metrics.render(status, {}, { plan: 5, doubt: 5 });
  const samples = samplesIn(await metrics.render(status, undefined, undefined));
  expect(Object.keys(samples).filter((name) => name.startsWith("tool_runs_total"))).toHaveLength(201);
  expect(samples['tool_runs_total{tool="(other)",effect="read",result="ok"}']).toBe(800);
  expect(Object.keys(samples).filter((name) => name.startsWith("oldest"))).toEqual([]);
});
