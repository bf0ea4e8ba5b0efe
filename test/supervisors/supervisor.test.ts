import { expect, it, onTestFinished, vi } from "vitest";
import { Actor, MailboxFull, startRoot } from "../../src/supervisors/actor.ts";
import { Escalation, Supervisor } from "../../src/supervisors/supervisor.ts";

const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 2 });

function supervision(restarts = 10) {
  return { intensity: { restarts, withinMs: 600_000 }, backoff: { firstMs: 1, mostMs: 4 } };
}

function worker(name, log, capacity = undefined) {
  const begin = (self) => {
    log.push(`start ${name}`);
    return {
      receive(messages) {
        if (messages.includes("crash")) throw new Error("boom");
        if (messages.includes("recycle")) self.exit({ kind: "recycled" });
        else if (messages.includes("done")) self.exit({ kind: "stopped" });
        else log.push(`${name} got ${messages}`);
      },
      async stop() {
        await new Promise(setImmediate);
        log.push(`stop ${name}`);
      },
    };
  };
  return new Actor(name, begin, capacity);
}

function tree(rules, restart = "permanent") {
  const log = [];
  const actors = ["a", "b", "c"].map((name) => worker(name, log));
  const root = new Supervisor(
    "root",
    rules,
    actors.map((actor) => [actor, restart]),
  );
  startRoot(root);
  onTestFinished(() => root.stop());
  log.length = 0;
  return { log, root, actors };
}

it("restarts a child that crashed, and no other", async () => {
  const { log, actors } = tree(supervision());
  actors[1].send("crash");
  await eventually(() => expect(log).toEqual(["stop b", "start b"]));
});

it("stops its children last first, each before the next begins to stop", async () => {
  const { log, root } = tree(supervision());
  await root.stop();
  expect(log).toEqual(["stop c", "stop b", "stop a"]);
});

it("hands over messages in batches, and keeps those sent during a restart", async () => {
  const { log, actors } = tree(supervision());
  const [a] = actors;
  const forget = a.monitor(() => {
    forget();
    a.send(1);
    a.send(2);
  });
  a.send("crash");
  await eventually(() => expect(log).toEqual(["stop a", "start a", "a got 1,2"]));
});

it("refuses a message when the mailbox is full", () => {
  const actor = worker("a", [], 2);
  actor.send(1);
  actor.send(2);
  expect(() => actor.send(3)).toThrow(MailboxFull);
});

it.each([
  ["transient", "done", ["b", "c"]],
  ["transient", "crash", ["a", "b", "c"]],
  ["permanent", "done", ["a", "b", "c"]],
])("a %s child told to %s leaves %j", async (restart, message, names) => {
  const { log, root, actors } = tree(supervision(), restart);
  actors[0].send(message);
  await eventually(() => {
    expect(log).toContain("stop a");
    expect(root.tree.map(({ name, alive }) => alive && name)).toEqual(names);
  });
});

it("escalates past its restart intensity, and its parent restarts it", async () => {
  const log = [];
  const leaf = worker("leaf", log);
  const branch = new Supervisor("branch", supervision(2), [[leaf, "permanent"]]);
  const root = new Supervisor("root", supervision(), [[branch, "permanent"]]);
  const exits = [];
  branch.monitor((exit) => exits.push(exit));
  startRoot(root);
  onTestFinished(() => root.stop());
  for (let crashes = 1; crashes <= 3; crashes++) {
    expect(exits).toEqual([]);
    leaf.send("crash");
    await eventually(() => expect(log.filter((line) => line === "start leaf")).toHaveLength(crashes + 1));
  }
  expect(exits[0].error).toBeInstanceOf(Escalation);
  expect(exits[0].error.message).toMatch(/branch gave up after 3 crashes.*leaf: boom/);
  expect(root.tree[0].restarts).toBe(1);
});

it("does not count a recycled child against its intensity", async () => {
  const { root, actors } = tree(supervision(0));
  for (let restarts = 1; restarts <= 3; restarts++) {
    actors[0].send("recycle");
    await eventually(() => expect(root.tree[0]).toMatchObject({ alive: true, restarts }));
  }
});

it("doubles the wait before each restart, up to its bound", async () => {
  const timers = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => timers.mockRestore());
  const { root, actors } = tree({ ...supervision(), backoff: { firstMs: 3, mostMs: 11 } });
  for (let restarts = 1; restarts <= 4; restarts++) {
    actors[0].send("crash");
    await eventually(() => expect(root.tree[0]).toMatchObject({ alive: true, restarts }));
  }
  expect(timers.mock.calls.map(([, ms]) => ms).filter((ms) => ms < 100)).toEqual([3, 6, 11, 11]);
});

it("stops without sitting out a backoff", async () => {
  const { log, root, actors } = tree({ ...supervision(), backoff: { firstMs: 3_600_000, mostMs: 3_600_000 } });
  actors[0].send("crash");
  await eventually(() => expect(log).toContain("stop a"));
  await root.stop();
  expect(log).toEqual(["stop a", "stop c", "stop b"]);
});
