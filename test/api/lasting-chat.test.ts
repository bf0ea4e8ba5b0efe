import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { expect, it, vi } from "vitest";
import { agent, tool } from "../../src/index.ts";
import { counted, onEachStore, scratchFolder, scripted, startRuntime } from "../support/runtime.ts";

const clerk = agent({ signature: "(n :int) -> :any", prompt: "Obey.", tools: ["pay", "user"] });

/** Two hosts on one store, which take turns to open the chat. Its model runs the program that a message is. */
async function service(store = scratchFolder(), pay = counted({ approval: true })) {
  const asked = [];
  const main = ({ messages }) => {
    asked.push(messages.map(({ content }) => content).join("\n"));
    return messages.at(-1).content.match(/The user says: (.*)/)?.[1] ?? "(fail 1)";
  };
  const user = tool({ effect: "read", secret: ["ssn"], run: () => ({ ssn: "078-05-1120" }) });
  const hosts = [];
  for (const _ of [0, 1])
    hosts.push(await startRuntime({ store, tools: { pay, user }, agents: { clerk }, models: { main } }));
  let sent = 0;
  const say = (message, options = {}, n = 1) =>
    hosts[sent++ % 2].chat("clerk", { n }, { id: "c-1", ...options }).send(message);
  return { rt: hosts[0], hosts, pay, asked, say };
}

onEachStore("a chat with an id", (newStore) => {
  it("is opened by any host, with its transcript and definitions, and takes one message at a time", async () => {
    const { say, asked } = await service(await newStore());
    await say("(def total data/n) (return 0)");
    await say("(def total 99) (fail 1)");
    const outcomes = await Promise.all([1, 2, 3, 4].map(() => say("(def total (inc total)) (return total)")));
    expect(outcomes.map(({ value }) => value).sort()).toEqual([2, 3, 4, 5]);
    expect([asked.at(-1).match(/The user says/g).length, asked.at(-1).includes("99")]).toEqual([5, false]);
    for (const other of [{ id: "c-2" }, { tenant: "t" }])
      expect((await say("(return total)", other)).status).toBe("subject-failure");
  });

  it("follows a plan that another host made", async () => {
    const { rt, say, asked, pay } = await service(await newStore());
    const first = await say("(def paid (tool/pay {:n 1})) (return paid)");
    await rt.plans.apply(first.plan.id, { by: "ann" });
    expect((await say("(return (:receipt paid))")).value).toBe("r1");
    const second = await say("(return (tool/pay {:n 2}))");
    await say("(return 0)");
    expect(asked.at(-1)).toContain("waits in a plan");
    await rt.plans.reject(second.plan.id, { by: "ann", note: "Too much." });
    await say("(fail 1)");
    for (const _ of [1, 2]) await say("(return 0)");
    expect([asked.at(-1).match(/Too much/g).length, pay.calls.length]).toEqual([1, 1]);
  });
});

it("brings an open chat up to date with what another host has added", async () => {
  const { hosts } = await service();
  const chats = hosts.map((rt) => rt.chat("clerk", { n: 1 }, { id: "c-1" }));
  await chats[0].send("(def n (atom 0)) (return 0)");
  const counts = [];
  for (const at of [1, 0, 0, 1, 1, 0]) counts.push((await chats[at].send("(return (swap! n inc))")).value);
  expect(counts).toEqual([1, 2, 3, 4, 5, 6]);
});

it("stores its history once, however often it is opened", async () => {
  const { hosts, say } = await service();
  const commits = hosts.map(({ host }) => vi.spyOn(host.database, "commit"));
  const written = () =>
    commits
      .flatMap(({ mock }) => mock.calls)
      .flatMap(([{ change }]) => [...change.put, ...change.append])
      .reduce((sum, [, bytes]) => sum + (bytes?.length ?? 0), 0);
  const sizes = [];
  for (let n = 1; n <= 20; n++) {
    await say(`(return (count "${"x".repeat(2000)}"))`);
    if (n % 10 === 0) sizes.push(written());
  }
  expect(sizes[1] / sizes[0]).toBeLessThan(2.2);
});

it("keeps hiding a secret that a failed message met on another host", async () => {
  const { say, asked } = await service(undefined, counted());
  await say("(tool/pay {:note (:ssn (tool/user))}) (fail 1)");
  for (const _ of [1, 2]) await say("(return 0)");
  expect([asked.at(-1).includes("tool/pay {:note"), asked.join().includes("078-05")]).toEqual([true, false]);
});

it("loses what is pruned, even where it is open, and keeps the rest", async () => {
  const { rt, say, asked } = await service();
  const chat = rt.chat("clerk", { n: 1 }, { id: "c-1" });
  await chat.send('(def a "first") (return 0)');
  const { mission } = await chat.send('(def b "second") (return 0)');
  await rt.missions.prune({ mission });
  expect([(await chat.send("(return a)")).value, asked.at(-1).includes("second")]).toEqual(["first", false]);
  expect((await say("(return a)")).value).toBe("first");
  await rt.missions.prune({ olderThanMs: 0 });
  await chat.send("(return 0)");
  expect(asked.at(-1)).not.toContain("first");
});

it("refuses other inputs, and lets a caller give up waiting for its turn", async () => {
  let release;
  const slow = counted({ run: () => new Promise((settle) => (release = settle)) });
  const { rt, say } = await service(undefined, slow);
  const first = say("(return (tool/pay {}))");
  await expect.poll(() => release).toBeDefined();
  const waiting = rt.chat("clerk", { n: 1 }, { id: "c-1" }).send("(return 1)", { signal: AbortSignal.timeout(30) });
  expect((await waiting).status).toBe("cancelled");
  release(7);
  expect((await first).value).toBe(7);
  expect((await say("(return 1)", {}, 2)).error.reason).toBe("mission-conflict");
  expect(() => rt.chat("clerk", { n: 1 }, { id: "" })).toThrow("id must be a string");
});

it("goes on after its process is killed in a message, and repeats no write of that message", async () => {
  const store = scratchFolder();
  const message = "(tool/pay {:ref (str (random-uuid))}) (tool/user) (return kept)";
  const script = `import { agent, createRuntime, tool } from ${JSON.stringify(resolve("dist/index.js"))};
    const user = tool({ effect: "read", run: () => new Promise(() => setTimeout(() => process.kill(process.pid, "SIGKILL"), 100)) });
    const clerk = agent({ signature: "(n :int) -> :any", prompt: "Obey.", tools: ["pay", "user"] });
    const main = ({ messages }) => messages.at(-1).content.match(/The user says: (.*)/)[1];
    const rt = await createRuntime({ store: ${JSON.stringify(store)}, tools: { pay: tool({ run: () => 1 }), user }, agents: { clerk }, models: { main } });
    const chat = rt.chat("clerk", { n: 1 }, { id: "c-1" });
    await chat.send("(def kept 7) (return 0)");
    await chat.send(${JSON.stringify(message)});`;
  expect(await once(spawn(process.execPath, ["--input-type=module", "-e", script]), "exit")).toEqual([null, "SIGKILL"]);
  const { say, pay } = await service(store, counted());
  expect([await say(message), pay.calls]).toMatchObject([{ value: 7, effects: [{ state: "done" }] }, []]);
});

it("tells the model of a message that waits, which joins the chat once it has returned", async () => {
  const { rt, say, asked } = await service();
  const { mission, status } = await say('(def heard (wait/signal "bank")) (return heard)');
  await say("(fail 1)");
  expect([status, asked.at(-1)]).toEqual(["waiting", expect.stringContaining("it is waiting")]);
  await rt.signal(mission, "bank", "ok");
  await rt.wait(mission);
  expect((await say("(return heard)")).value).toBe("ok");
});

it("follows the prompt that its agent has now, and keeps what was said", async () => {
  const store = scratchFolder();
  const main = scripted("(return 0)");
  for (const prompt of ["Old rule {{n}}.", "New rule {{n}}.", "Old rule {{n}}.", "Last rule {{n}}."]) {
    const agents = { clerk: agent({ signature: "(n :int) -> :any", prompt }) };
    const rt = await startRuntime({ store, agents, models: { main } });
    await rt.chat("clerk", { n: 1 }, { id: "c-1" }).send(`Message ${main.requests.length}`);
  }
  expect(main.requests.map(({ messages }) => JSON.stringify(messages).match(/\w+ rule 1|Message \d/g))).toEqual([
    ["Old rule 1", "Message 0"],
    ["New rule 1", "Message 0", "Message 1"],
    ["Old rule 1", "Message 0", "Message 1", "Message 2"],
    ["Last rule 1", "Message 0", "Message 1", "Message 2", "Message 3"],
  ]);
});
