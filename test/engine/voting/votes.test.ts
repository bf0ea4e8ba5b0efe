import { describe, expect, it, onTestFinished } from "vitest";
import { sameValue } from "../../../src/engine/voting/agreement.ts";
import { agent, createClient, Declined } from "../../../src/index.ts";
import { counted, onEachStore } from "../../support/runtime.ts";
import { hang, panel, pay } from "./support.ts";

const paying = (cents) => `${pay(cents)} (return true)`;
const mailing = (about) => `(let [r ${pay(5)}] (when (:receipt r) (tool/mail {:about ${about}})) (return 1))`;
const sizes = ({ groups }) => groups.map(({ candidates }) => candidates.length);

onEachStore("a vote", (newStore) => {
  it("sends only the winner's writes, and shows the tally", async () => {
    const { vote, pay } = await panel([paying(500), paying(5), paying(5)], { store: await newStore() });
    const outcome = await vote({}, { mission: "m" });
    expect(outcome).toMatchObject({ status: "returned", value: true, usage: { modelCalls: 3, toolCalls: 1 } });
    expect(outcome.votes).toMatchObject([{ quorum: 2, winner: 0, by: "quorum" }]);
    expect(outcome.votes[0].groups[0].candidates.sort()).toEqual([1, 2]);
    expect(outcome.votes[0].candidates[1].programs[0]).toContain(paying(5));
    expect(await vote({}, { mission: "m" })).toEqual(outcome);
    expect(pay.calls).toEqual([{ cents: 5 }]);
  });

  it("diverges on the same value with different writes, until a client with no tools picks", async () => {
    const store = await newStore();
    const { vote, pay, requests } = await panel([paying(1), paying(2), paying(3)], { store });
    const outcome = await vote({}, { mission: "m", tenant: "t" });
    expect(outcome.groups.map(({ value, writes }) => [value, writes[0].args.cents])).toEqual([
      [true, 1],
      [true, 2],
      [true, 3],
    ]);
    expect(pay.calls).toEqual([]);
    const client = await createClient({ store });
    onTestFinished(() => client.close());
    await expect(client.votes.pick("m", 1, { by: "ops" })).rejects.toThrow("no mission m");
    await expect(client.votes.pick("m", 3, { by: "ops", tenant: "t" })).rejects.toThrow("numbered 0 to 2");
    const picks = await Promise.allSettled(
      [1, 1].map((group) => client.votes.pick("m", group, { by: "ops", tenant: "t" })),
    );
    expect(picks.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    expect(await client.missions.list({ state: "queued" })).toHaveLength(1);
    const done = await vote({}, { mission: "m", tenant: "t" });
    expect(done).toMatchObject({ status: "returned", usage: { modelCalls: 3 }, votes: [{}, { winner: 1, by: "ops" }] });
    expect([pay.calls, requests.flat().length]).toEqual([[{ cents: 2 }], 3]);
  });

  it("is not stalled by candidates that hang, crash or spin, and aborts their calls", async () => {
    const crash = () => Promise.reject(new Error("down"));
    const scripts = [hang, crash, "(loop [] (recur))", ...Array(4).fill(paying(5))];
    const { vote, pay, requests } = await panel(scripts, { store: await newStore() });
    const outcome = await vote({}, { limits: { cpuMs: 600_000 } });
    expect(outcome.votes[0].candidates.slice(0, 3).map(({ state }) => state)).toEqual([
      "cancelled",
      "failed",
      "cancelled",
    ]);
    expect([outcome.status, pay.calls.length, requests[0][0].signal.aborted]).toEqual(["returned", 1, true]);
  });

  it("does not skip an approval, in this turn or the next", async () => {
    const script = [pay(5), "(tool/mail {}) (return 1)"];
    const tools = { pay: counted({ approval: true }) };
    const { rt, vote, mail, requests } = await panel([script, script], { tools, store: await newStore() });
    const first = await vote();
    expect([first.status, tools.pay.calls]).toEqual(["planned", []]);
    const second = await rt.plans.apply(first.plan.id, { by: "ops" });
    expect([second.plan.writes[0].tool, tools.pay.calls.length, mail.calls]).toEqual(["mail", 1, []]);
    expect(await rt.plans.apply(second.plan.id, { by: "ops" })).toMatchObject({ value: 1, votes: [{}, {}] });
    expect([mail.calls.length, requests.flat().length]).toEqual([1, 4]);
  });

  it("does not vote again when it resumes", async () => {
    const tools = { pay: counted({ run: () => Promise.reject(new Error("socket hang up")) }) };
    const scripts = [mailing("(:receipt r)"), mailing("(get r :receipt)")];
    const { rt, vote, mail, requests } = await panel(scripts, { tools, store: await newStore() });
    const { rows } = await vote({}, { mission: "m" });
    await rt.ledger.resolve(rows[0].id, { done: { receipt: "late" } });
    expect((await vote({}, { mission: "m" })).value).toBe(1);
    expect([tools.pay.calls.length, mail.calls, requests.flat().length]).toEqual([1, [{ about: "late" }], 2]);
  });
});

describe("what a program does with a write's result", () => {
  it("is not sent on the winner's word alone, and either side can be picked", async () => {
    for (const group of [0, 1]) {
      const { rt, vote, pay, mail } = await panel([mailing("(:receipt r)"), mailing('"other"')]);
      const outcome = await vote({}, { mission: "m" });
      expect([outcome.status, pay.calls.length, mail.calls]).toEqual(["diverged", 1, []]);
      expect((await rt.votes.pick("m", group, { by: "ops" })).value).toBe(1);
      expect([pay.calls.length, mail.calls]).toEqual([1, [{ about: ["r1", "other"][group] }]]);
    }
  });

  it("is confirmed stage by stage, with keys spelled differently and one answer to each later read", async () => {
    let looks = 0;
    const script = (key) => `
      (let [a (name (:receipt ${pay(5, ` :idempotency-key "${key}"`)}))
            b (name (:receipt (tool/mail {:about a :seen (tool/look) :at (System/currentTimeMillis)})))]
        (return [a b (:receipt ${pay(6)})]))`;
    const tools = { look: counted({ effect: "read", run: () => ++looks }) };
    const { vote, ...seen } = await panel([script("a"), script("b")], { tools });
    const outcome = await vote();
    expect(outcome).toMatchObject({ value: ["r1", "r1", "r2"], usage: { modelCalls: 2 } });
    expect([outcome.votes.length, seen.pay.calls.length, seen.mail.calls.length, looks]).toEqual([4, 2, 1, 1]);
  });

  it("is voted on when a write is declined and the programs recover differently", async () => {
    const tools = { pay: counted({ run: () => Promise.reject(new Declined("no funds")) }) };
    const script = (cents) => `(try ${pay(5)} (catch Exception e (tool/mail {:cents ${cents}}))) (return 1)`;
    const { vote, mail } = await panel([script(1), script(2)], { tools });
    expect([(await vote()).status, mail.calls]).toEqual(["diverged", []]);
  });

  it("is voted on when it is only a value", async () => {
    const { vote } = await panel([`(return (:receipt ${pay(5)}))`, `(return (:missing ${pay(5)}))`]);
    expect((await vote()).groups.map(({ value }) => value)).toEqual(["r1", null]);
  });
});

describe("candidates", () => {
  it("look at data for several turns, and share reads, the clock and randomness", async () => {
    const look = counted({ effect: "read", run: () => Math.random() });
    const [first, result] = ["(def n [(tool/look) (rand)])", "(return [n (System/currentTimeMillis)])"];
    const scripts = [[first, "n", result], `${first} ${result}`];
    const outcome = await (await panel(scripts, { tools: { look } })).vote();
    expect([outcome.status, outcome.usage.modelCalls, look.calls.length]).toEqual(["returned", 4, 1]);
    expect(outcome.votes[0].candidates.map(({ programs }) => programs.length)).toEqual([3, 1]);
  });

  it("fork again from the winner's state when it goes on", async () => {
    const script = [`(def r ${pay(5)})`, "(return (:receipt r))"];
    const { vote, requests } = await panel([script, script]);
    expect(await vote()).toMatchObject({ value: "r1", votes: [{ winner: 0 }, { winner: 0 }] });
    expect(requests[0][1].messages).toEqual(requests[1][1].messages);
    expect(requests[0][1].messages.at(-1).content).toContain("r1");
  });

  it("agree on pending results by the write's position, but not on writes in another order", async () => {
    const tools = { slow: counted({ effect: "read", run: () => new Promise((done) => setTimeout(done, 30)) }) };
    const late = `(return (pcalls #(do (tool/slow) ${pay(1)}) #${pay(2)}))`;
    const { vote } = await panel([late, `(return [${pay(1)} ${pay(2)}])`, `(return [${pay(2)} ${pay(1)}])`], { tools });
    expect(sizes(await vote({ quorum: "unanimous" }))).toEqual([2, 1]);
  });

  it("each have the whole toolCalls limit", async () => {
    const script = "(tool/look {:n 1}) (tool/look {:n 2}) (return 1)";
    const { vote } = await panel([script, script], { tools: { look: counted({ effect: "read" }) } });
    expect((await vote({}, { limits: { toolCalls: 2 } })).status).toBe("returned");
  });

  it("abstain when they fail the signature or fail after holding a write", async () => {
    const scripts = ['(return "x")', `${pay(1)} (fail "no")`, `${pay(1)} (fail "no")`, "(return 1)"];
    const { vote, ...seen } = await panel(scripts, { returns: ":int" });
    expect([sizes(await vote({ quorum: 2 })), seen.pay.calls]).toEqual([[1], []]);
  });

  it("give their failure when all fail", async () => {
    const down = () => Promise.reject(new Error("down"));
    expect(await (await panel([down, down])).vote()).toMatchObject({
      status: "provider-failure",
      model: "m0",
      usage: { modelCalls: 2 },
    });
    expect((await (await panel(['(fail "no")', '(fail "no")'])).vote()).status).toBe("subject-failure");
  });

  it("do not wait for ever on one that hangs while the rest are split", async () => {
    expect(sizes(await (await panel(["(return 1)", "(return 2)", hang])).vote({ patienceMs: 0 }))).toEqual([1, 1]);
  });

  it("stop with their mission", async () => {
    const stop = new AbortController();
    const { vote } = await panel([hang, (request) => Promise.all([hang(request), stop.abort()])]);
    expect(await vote({}, { signal: stop.signal })).toMatchObject({ status: "cancelled", usage: { modelCalls: 2 } });
  });

  it("make a plan in a dry run", async () => {
    const { rt, vote, pay } = await panel([paying(5), paying(5)]);
    const { plan } = await vote({}, { dryRun: true });
    expect(pay.calls).toEqual([]);
    expect([(await rt.plans.apply(plan.id, { by: "ops" })).value, pay.calls.length]).toEqual([true, 1]);
  });

  it("do not ask a child agent again once the vote is won", async () => {
    const helper = agent({ signature: "() -> :int", prompt: "Help.", tools: ["pay"] });
    const script = ["(return (tool/helper))", `${pay(5)} (return 7)`];
    const { vote, requests, ...seen } = await panel([script, script], { agents: { helper } });
    expect([(await vote()).value, seen.pay.calls.length, requests.flat().length]).toEqual([7, 1, 4]);
  });
});

describe("options", () => {
  it("deals prompts, and compares values with a hook but writes exactly", async () => {
    const { vote, requests } = await panel(['(return "Yes")', '(return "yes")']);
    const compare = (a, b) => a.toLowerCase() === b.toLowerCase();
    expect((await vote({ compare, prompts: ["Be brief.", "Be careful."] })).status).toBe("returned");
    expect(requests.map(([{ messages }]) => messages[0].content.split("\n").at(-1))).toEqual([
      "Be brief.",
      "Be careful.",
    ]);
    expect((await vote({ compare: () => null.x })).status).toBe("diverged");
    expect((await (await panel([paying(1), paying(2)])).vote({ compare: () => true })).status).toBe("diverged");
  });

  it("takes a plain number, in a mission that is submitted too", async () => {
    const { rt, pay, requests } = await panel([paying(5)]);
    await expect(rt.submit("clerk", {}, { candidates: { n: 3, compare: () => true } })).rejects.toThrow(
      "cannot be sent",
    );
    const { mission } = await rt.submit("clerk", {}, { candidates: 3 });
    expect([(await rt.wait(mission)).votes[0].quorum, pay.calls.length, requests[0].length]).toEqual([2, 1, 3]);
  });

  it("refuses a vote that cannot succeed before any model is asked", async () => {
    const { vote, requests } = await panel(["(return 1)"]);
    expect((await vote({ n: 5 }, { limits: { modelCalls: 2 } })).error).toMatchObject({
      kind: "global-exhausted",
      reason: "call-budget",
    });
    expect((await vote({ models: ["m0", "nope"] })).error.reason).toBe("unknown-alias");
    expect((await vote({ escalate: { judge: "nobody" } })).error.reason).toBe("unknown-agent");
    for (const bad of [{ n: 0 }, { n: 2.5 }, { quorum: 2 }, { escalate: "later" }, { quorom: 1 }, { prompts: "x" }])
      await expect(vote(bad)).rejects.toThrow(/candidates/);
    expect(requests.flat()).toEqual([]);
    expect((await vote({ n: 5 }, { limits: { modelCalls: 3 } })).usage.modelCalls).toBe(3);
  });

  it("escalates to a round that is told how they differed, without their secrets", async () => {
    const tools = { pay: counted({ secret: ["card"] }) };
    const first = (cents) => `${pay(cents, ' :card "4242"')} (return true)`;
    const { vote, requests } = await panel(
      [
        [first(1), paying(2)],
        [first(2), paying(2)],
      ],
      { tools },
    );
    expect(await vote({ escalate: "round" })).toMatchObject({ value: true, usage: { modelCalls: 4 } });
    expect(requests[0][1].messages.at(-1).content).toMatch(/Group 0.*:cents 1.*\nGroup 1.*:cents 2/);
    expect(JSON.stringify(requests[0][1].messages)).not.toContain("4242");
    expect(tools.pay.calls).toEqual([{ cents: 2 }]);
  });

  it("escalates to a judge, which cannot write, and then to a person", async () => {
    const judging = (program) => agent({ signature: "(groups [:map]) -> :any", program, tools: ["mail"] });
    const agents = {
      last: judging("(:group (last data/groups))"),
      writer: judging("(tool/mail {}) 0"),
      lost: judging("9"),
    };
    const { vote, pay, mail } = await panel([paying(1), paying(2)], { agents });
    expect((await vote({ escalate: [{ judge: "writer" }, { judge: "lost" }, "person"] })).status).toBe("diverged");
    expect((await vote({ escalate: ["round", { judge: "last" }] })).votes.at(-1)).toMatchObject({
      winner: 1,
      by: "judge:last",
    });
    expect([pay.calls, mail.calls]).toEqual([[{ cents: 2 }], []]);
  });

  it("has a judge of its own", async () => {
    const { vote, requests } = await panel([["(return 1)", "(return {:group 1})"], "(return 2)"], {});
    expect(await vote({ escalate: "judge" })).toMatchObject({ value: 2, usage: { modelCalls: 3 } });
    expect(requests[0][1].messages[0].content).toMatch(/Settle it[\s\S]*Group 1 \(1 of them\) returned 2/);
  });
});

it.each([
  [0.1 + 0.2, 0.3, true],
  [0.1 + 0.2 - 0.3, 0, true],
  [{ a: 1, b: [2] }, { b: [2], a: 1 }, true],
  [1234567890123.12, 1234567890123.13, false],
  [2 ** 53 - 1, 2 ** 53 - 2, false],
  [1e-15, 2e-15, false],
  [2n ** 60n, 2n ** 60n + 1n, false],
  [[1, 2], [2, 1], false],
  [{ a: null }, { b: null }, false],
  ["1", 1, false],
])("%o and %o agree: %s", (a, b, agree) => {
  expect([sameValue(a, b), sameValue(b, a)]).toEqual([agree, agree]);
});
