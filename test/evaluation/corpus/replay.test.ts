import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { parseRecording, readCorpus, recordingText } from "../../../src/evaluation/corpus/files.ts";
import { junitXml } from "../../../src/evaluation/corpus/junit.ts";
import { replayAll } from "../../../src/evaluation/corpus/replay.ts";
import { agent, assertCorpusReplays, ModelFailure, replayCorpus, workflow } from "../../../src/index.ts";
import { counted, scratchFolder, scripted, startRuntime } from "../../support/runtime.ts";
import { byTurn, corpusOf, REFUND, shop } from "./support.ts";

const fees = (body) => [{ source: `(ns fees)\n(defn net [cents] ${body})` }];

/** Where the corpus's one recording diverges once it has been changed. */
async function divergenceWith(runtime, folder, change) {
  const [file] = await readCorpus(folder);
  change(file.recording);
  return (await replayAll(runtime.host, [file])).missions[0].divergence;
}

it("replays pmap, child agents, a query, a vote, the clock and randomness, and calls nothing", async () => {
  // The later branches are answered first.
  const { tools, agents } = shop({
    price: {
      run: ({ order }) => new Promise((done) => setTimeout(done, 30 - 10 * order.length, { cents: order.length })),
    },
  });
  const helper = agent({ signature: "(n :int) -> :any", prompt: "Draw.", model: "child" });
  const lead = agent({ prompt: "Go.", tools: ["price", "refund", "helper"] });
  const main = scripted(`(let [prices (pmap #(tool/price {:order %}) ["a" "bb" "ccc"])
      drawn (pmap #(tool/helper {:n %}) [1 2])
      said (llm-query {:prompt "Hello" :llm :talk})]
  (tool/refund {:order (str (rand-int 1000000000)) :cents (count prices)})
  (return [prices drawn said (rand) (shuffle (range 9)) (System/currentTimeMillis)]))`);
  const child = scripted("(return [data/n (rand) (System/currentTimeMillis)])");
  const options = { tools, agents: { ...agents, helper, lead } };
  const runtime = await startRuntime({
    ...options,
    models: { main, child, talk: () => "Hi", voter: byTurn("(rand)", REFUND) },
    defaultModel: "main",
  });
  await runtime.run("lead", {}, { mission: "mixed" });
  const voted = await runtime.runOutcome("clerk", { order: "v" }, { mission: "voted", model: "voter", candidates: 3 });
  expect(voted).toMatchObject({ status: "returned", votes: [{ by: "quorum" }] });
  const seen = () => [tools.price.calls.length, tools.refund.calls.length, main.requests.length, child.requests.length];
  const before = seen();

  const folder = await corpusOf(runtime);
  const report = await assertCorpusReplays(folder, options);
  expect(report.missions.map(({ mission }) => mission)).toEqual(["mixed", "voted"]);
  expect(seen()).toEqual(before);

  expect(await divergenceWith(runtime, folder, (recording) => (recording.seed = "another"))).toMatchObject({
    turn: "1",
    line: 2,
  });
  const later = (recording) => recording.turns.find(({ address }) => address.includes("/")).at++;
  expect((await divergenceWith(runtime, folder, later)).message).toMatch(/agent that it called.*gave another answer/);
  const otherText = (recording) => (recording.turns.find(({ text }) => text).text = "Bye");
  expect(await divergenceWith(runtime, folder, otherText)).toMatchObject({
    line: 3,
    recorded: 'returned "Hi"',
    now: 'returned "Bye"',
  });
});

it("fails at the call that a changed prelude function changes, in a child agent too", async () => {
  const program = REFUND.replace(":cents cents}", ":cents (fees/net cents)}");
  const { tools, agents } = shop();
  const options = { tools, agents: { ...agents, desk: workflow('(tool/clerk {:order "abc"})') } };
  const runtime = await startRuntime({
    ...options,
    preludes: fees("(- cents 30)"),
    models: { main: byTurn("(+ 1 2)", program) },
  });
  await runtime.run("clerk", { order: "ab" }, { mission: "a<&>" });
  await runtime.run("desk", {}, { mission: "b" });
  const folder = await corpusOf(runtime);

  expect((await replayCorpus(folder, { ...options, preludes: fees("(+ -30 cents)") })).ok).toBe(true);
  const changed = { ...options, preludes: fees("(- cents 35)") };
  const report = await replayCorpus(folder, changed);
  expect(report.missions.map(({ divergence }) => divergence)).toMatchObject([
    {
      mission: "a<&>",
      turn: "2",
      line: 2,
      recorded: 'tool/refund {"order":"ab","cents":170}',
      now: 'tool/refund {"order":"ab","cents":165}',
      changedPreludes: ["fees"],
    },
    { mission: "b", turn: "1/0/2", line: 2, now: 'tool/refund {"order":"abc","cents":265}' },
  ]);
  expect(junitXml(report)).toMatch(/tests="2" failures="2".*name="a&#60;&#38;&#62;"/s);
  await expect(assertCorpusReplays(folder, changed)).rejects.toThrow(
    /b, turn 1\/0\/2, line 2: The program made another call/,
  );
  const [thrown] = (await replayCorpus(folder, { ...options, preludes: fees("(quot cents 0)") })).missions;
  expect(thrown.divergence).toMatchObject({ turn: "2", line: 2, now: expect.stringMatching(/^failed/) });
});

it("lets nothing live happen, and misses no change to a turn", async () => {
  const options = shop();
  const runtime = await startRuntime({ ...options, models: { main: byTurn("(quot 1 0)", "(def a 1)", REFUND) } });
  await runtime.run("clerk", { order: "ab" });
  const folder = await corpusOf(runtime);
  const rewriting = (turn, program) =>
    divergenceWith(runtime, folder, ({ turns }) => (turns[turn].program = program.split("\n")));
  expect(await rewriting(0, "(quot 1 1)")).toMatchObject({ turn: "1", now: "did not fail" });
  expect(await rewriting(1, "(nope)")).toMatchObject({ turn: "2", recorded: "did not fail" });
  expect(await rewriting(1, '(tool/refund {:order "x" :cents 1})')).toMatchObject({ turn: "2", recorded: "no call" });
  expect((await rewriting(1, "(return {:paid 200})")).message).toMatch(/before its last recorded turn/);
  expect(await rewriting(2, "(return {:paid 200})")).toMatchObject({ turn: "3", now: "ended without it" });
  expect((await rewriting(2, REFUND.replace("return", "identity"))).message).toMatch(/needs a turn 4/);
  expect(await rewriting(2, REFUND.replace(":paid", ":owed"))).toMatchObject({ now: 'returned {"owed":200}' });
  expect(options.tools.refund.calls).toHaveLength(1);
});

it("skips a turn that a resource limit ended, and replays a failure, a failover and an applied plan", async () => {
  const down = () => {
    throw new ModelFailure("overloaded");
  };
  const models = { main: byTurn("(loop [] (recur))", '(fail "no")'), down, up: byTurn(REFUND) };
  const runtime = await startRuntime({ ...shop(), models, defaultModel: "main" });
  await runtime.runOutcome("clerk", { order: "a" }, { mission: "failed", limits: { cpuMs: 100 } });
  const failover = `[(:status (agent.core/run-outcome "clerk" {:order "b"} {:model "down"}))
    (agent.retry/run "clerk" {:order "c"} {:models ["down" "up"] :attempts 1})]`;
  expect(await runtime.eval(failover, { mission: "failover" })).toMatchObject({
    value: ["provider-failure", { status: "returned" }],
  });
  const { plan } = await runtime.runOutcome("clerk", { order: "d" }, { mission: "planned", model: "up", dryRun: true });
  const folder = scratchFolder();
  expect((await runtime.corpus.add(folder, { mission: "planned" })).refused[0].reason).toMatch(/It is planned/);
  await runtime.plans.apply(plan.id, { by: "test" });
  for (const mission of ["failed", "failover", "planned"])
    expect((await runtime.corpus.add(folder, { mission })).refused).toEqual([]);
  expect((await runtime.corpus.replay(folder)).missions.map(({ divergence }) => divergence)).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
  expect((await readCorpus(folder))[0].recording.turns[0].failed).toBe("cpu-limit");
});

it("replays a turn that one branch failed while another's write was in flight", async () => {
  let release;
  const writing = new Promise((resolve) => {
    release = resolve;
  });
  const look = counted({ effect: "read", run: ({ waits }) => (waits ? writing : null) });
  const pay = counted({
    async run() {
      release(null);
      await new Promise((paid) => setTimeout(paid, 50));
    },
  });
  const runtime = await startRuntime({ tools: { look, pay } });
  await runtime.eval('(pcalls #(do (tool/look {}) (tool/pay {})) #(do (tool/look {:waits true}) (fail "no")))');
  const folder = await corpusOf(runtime, { state: "subject-failure" });
  expect((await readCorpus(folder))[0].recording.writes).toEqual([{ tool: "pay", args: {} }]);
});

it("replays an upstream's calls without the upstream", async () => {
  const store = scratchFolder();
  const server = "node_modules/@modelcontextprotocol/server-memory/dist/index.js";
  const mem = { command: process.execPath, args: [resolve(server)], env: { MEMORY_FILE_PATH: join(store, "graph") } };
  const agents = {
    reader: agent({ program: "(tool/mem.read_graph {})", tools: ["mem.read_graph", "mem.open_nodes"] }),
  };
  const runtime = await startRuntime({ agents, store, upstreams: { mem }, policies: { all: () => "approve" } });
  await runtime.run("reader");
  const upstreams = { mem: { command: join(store, "missing") } };
  await assertCorpusReplays(await corpusOf(runtime), { agents, upstreams });
});

it("keeps 64-bit ids, odd keys and odd floats, and reads a file as an editor saves it", async () => {
  const odd = {
    ...JSON.parse('{"__proto__": 1, "": "a,\\n b"}'),
    id: 9007199254740993n,
    floats: [1e20, -0, Number.NaN, -Infinity],
    own: [{ $float: "1" }, { $$float: 2 }],
    half: "\ud800",
  };
  const runtime = await startRuntime({ tools: { echo: counted({ effect: "read", run: (args) => args }) } });
  await runtime.eval("(tool/echo data/odd)", { mission: "odd", data: { odd } });
  const folder = await corpusOf(runtime);
  const file = join(folder, "odd.json");
  const text = readFileSync(file, "utf8");
  expect(text).toContain('"id": 9007199254740993');
  expect(parseRecording(text, file).input.odd).toEqual(odd);
  expect(recordingText(parseRecording(text, file))).toBe(text);
  writeFileSync(file, `\ufeff${text.replaceAll("\n", "\r\n")}`);
  expect((await replayCorpus(folder)).ok).toBe(true);

  for (const [broken, message] of [
    [text.slice(0, 50), /odd.json is not JSON/],
    ["{}", /odd.json is not a recording/],
    [text.replace('"version": 2', '"version": 99'), /is in format 99/],
    [text.replace('"seed"', '"sead"'), /at seed/],
  ]) {
    writeFileSync(file, broken);
    await expect(runtime.corpus.replay(folder)).rejects.toThrow(message);
  }
  await expect(runtime.corpus.replay(scratchFolder())).rejects.toThrow(/no recordings/);
});

it("replays a session's program and a chat's message", async () => {
  const runtime = await startRuntime({
    ...shop(),
    models: { main: scripted("(def n 5) (return 1)", "(return (inc n))") },
  });
  const chat = runtime.chat("clerk", { order: "a" });
  await chat.send("One");
  expect(await chat.send("Two")).toMatchObject({ value: 6 });
  const session = runtime.session();
  await session.eval("(def cents 7)");
  await session.eval('(tool/refund {:order "s" :cents cents})');
  expect(await runtime.corpus.replay(await corpusOf(runtime))).toMatchObject({ ok: true, missions: { length: 3 } });
});

it("forks before a turn, holding its writes and storing nothing", async () => {
  const options = shop();
  const first = '(def one (tool/refund {:order "first" :cents 1}))';
  const runtime = await startRuntime({ ...options, models: { main: byTurn(first, REFUND) } });
  await runtime.run("clerk", { order: "ab" }, { mission: "m" });
  const stored = await runtime.missions.get("m");

  expect(await runtime.corpus.fork("m", { turn: 2 })).toMatchObject({
    ending: { status: "paused" },
    writes: [{ tool: "refund", args: { order: "ab", cents: 200 } }],
    usage: { modelCalls: 1 },
  });
  const program = `(return [one (try ${first} (catch Exception e "refused"))])`;
  expect((await runtime.corpus.fork("m", { turn: 2, program })).ending).toEqual({
    status: "returned",
    value: [{ receipt: "r1" }, "refused"],
  });
  await expect(runtime.corpus.fork("m", { turn: 3 })).rejects.toThrow("no turn 3: it had 2");
  expect(options.tools.refund.calls).toHaveLength(2);
  expect(await runtime.missions.get("m")).toEqual(stored);
  expect(await runtime.plans.list()).toEqual([]);
});
