import { describe, expect, test } from "vitest";
import { agent, createRuntime } from "../../src/index.ts";
import { manualClock } from "../support/clock.ts";
import { counted, onEachStore, scratchFolder, startRuntime } from "../support/runtime.ts";

const [MINUTE, HOUR] = [60_000, 3_600_000];

function clockAt(time) {
  const clock = manualClock();
  const offset = Date.parse(time) - clock.wall();
  return { ...clock, wall: () => clock.wall() + offset };
}

/** Starts a worker that has these schedules, each of which reports to `report`. */
async function startWorker({ store, clock, report, program = "(tool/report {})" }, specs) {
  const schedules = Object.fromEntries(Object.entries(specs).map(([name, spec]) => [name, { agent: "a", ...spec }]));
  const agents = { a: agent({ program, tools: ["report"] }) };
  const rt = await startRuntime({ store, tools: { report }, agents, schedules, sandboxes: 1 });
  rt.host.clock = clock;
  return Object.assign(rt, { running: await rt.worker({ healthPort: 0 }) });
}

/** The ids of the missions that reached the service. */
function service() {
  const missions = [];
  return { missions, report: counted({ run: (_, { mission }) => missions.push(mission) }) };
}

/** Moves the clock in steps, and lets the workers deal with the ticks of each. */
async function pass(rt, clock, ms, stepMs = ms) {
  const isLevel = async () => (await rt.cluster.schedules()).every(({ next }) => next > clock.wall());
  for (let passed = 0; passed < ms; passed += stepMs) {
    await clock.advance(stepMs);
    // A worker that was busy as the clock moved has set its timer from the new time.
    while (!(await isLevel())) await clock.advance(0).then(() => new Promise(setImmediate));
  }
}

async function reached(rt, missions) {
  for (const { mission } of await rt.missions.list()) await rt.wait(mission);
  return missions.toSorted();
}

onEachStore("schedules", (newStore) => {
  const timezone = "America/New_York";
  const specs = {
    hourly: { cron: "0 * * * *", timezone },
    one: { cron: "30 1 * * *", timezone },
    two: { cron: "30 2 * * *", timezone },
  };

  test.each([
    ["forward", "2027-03-14", { one: "06:30", two: "07:30" }],
    ["back", "2027-11-07", { one: "05:30", two: "07:30" }],
  ])("four workers start each tick once as the clocks go %s", async (_, day, { one, two }) => {
    const { missions, report } = service();
    const setting = { store: await newStore(), clock: clockAt(`${day}T04:45:00Z`), report };
    const [rt] = await Promise.all([1, 2, 3, 4].map(() => startWorker(setting, specs)));
    await pass(rt, setting.clock, 4 * HOUR, 15 * MINUTE);
    expect(await reached(rt, missions)).toEqual([
      ...["05", "06", "07", "08"].map((hour) => `hourly@${day}T${hour}:00:00Z`),
      `one@${day}T${one}:00Z`,
      `two@${day}T${two}:00Z`,
    ]);
  });
});

describe("a schedule", () => {
  test.each([
    [undefined, ["03"]],
    ["all", ["01", "02", "03"]],
    ["skip", []],
  ])("with missed: %s, starts these of the ticks that no worker saw: %j", async (missed, hours) => {
    const { missions, report } = service();
    const setting = { store: scratchFolder(), clock: clockAt("2027-01-01T00:30:00Z"), report };
    const specs = { s: { cron: "0 * * * *", missed } };
    await (await startWorker(setting, specs)).close();
    await setting.clock.advance(3 * HOUR);
    const rt = await startWorker(setting, specs);
    await pass(rt, setting.clock, 1);
    await pass(rt, setting.clock, 30 * MINUTE);
    expect(await reached(rt, missions)).toEqual([...hours, "04"].map((hour) => `s@2027-01-01T${hour}:00:00Z`));
  });

  test.each([
    [undefined, ["started", "started", "started"]],
    ["skip", ["started", "overlapped", "started"]],
  ])("with overlap: %s, has these ticks beside an unfinished mission: %j", async (overlap, states) => {
    const clock = clockAt("2027-01-01T00:00:30Z");
    const setting = { store: scratchFolder(), clock, report: service().report, program: '(wait/signal "go")' };
    const rt = await startWorker(setting, { s: { cron: "* * * * *", overlap } });
    await pass(rt, clock, 2 * MINUTE, MINUTE);
    await rt.signal("s@2027-01-01T00:01:00Z", "go");
    await rt.wait("s@2027-01-01T00:01:00Z");
    await pass(rt, clock, MINUTE);
    const ticks = [];
    for await (const { type, state } of rt.events()) if (type === "tick" && ticks.push(state) === 3) break;
    expect(ticks).toEqual(states);
    const metrics = await (await fetch(`http://127.0.0.1:${rt.running.healthPort}/metrics`)).text();
    expect(metrics).toContain(`onceover_schedule_ticks_total{schedule="s",state="started"} ${overlap ? 2 : 3}`);
  });

  test("whose cron has changed makes up for nothing", async () => {
    const { missions, report } = service();
    const setting = { store: scratchFolder(), clock: clockAt("2027-01-01T00:30:00Z"), report };
    await (await startWorker(setting, { s: { cron: "0 * * * *" } })).close();
    await setting.clock.advance(3 * HOUR);
    const rt = await startWorker(setting, { s: { cron: "45 * * * *" } });
    await pass(rt, setting.clock, 45 * MINUTE, 15 * MINUTE);
    expect(await reached(rt, missions)).toEqual(["s@2027-01-01T03:45:00Z"]);
  });

  test.each([
    [{ cron: "0 2 *" }, /five fields/],
    [{ cron: "61 * * * *" }, /cron that cannot be used/],
    [{ cron: "0 0 30 2 *" }, /cron that cannot be used/],
    [{ timezone: "Mars/Olympus" }, /unknown timezone/],
    [{ agent: "reprot" }, /names no agent.*report/],
    [{ input: { day: "x" } }, /input of report is not valid/],
    [{ overlap: "queue" }, /overlap is/],
    [{ tz: "UTC" }, /no option tz/],
  ])("is refused at the start with %j", async (change, message) => {
    const agents = { report: agent({ signature: "(day :int) -> :int", program: "1" }) };
    const schedules = { s: { cron: "0 2 * * *", agent: "report", input: { day: 1 }, ...change } };
    await expect(createRuntime({ store: scratchFolder(), agents, schedules })).rejects.toThrow(message);
  });
});
