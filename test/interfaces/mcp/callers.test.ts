import { expect, it } from "vitest";
import { connect, overHttp, project } from "./support.ts";

const YES = { action: "accept", content: { approve: true } };
const MODERN = { pin: "2026-07-28" };
const REFUND = '(tool/refund {:order "1"})';
const [ANN, BOB] = ["anns-token-for-these-tests", "bobs-token-for-these-tests=="];
function deferred() {
  let resolve;
  return {
    promise: new Promise((settle) => {
      resolve = settle;
    }),
    resolve,
  };
}

const env = { ONCEOVER_MCP_TOKENS: `ann=${ANN}, bob=${BOB}` };

it("keeps the writes, plans and sessions of tenants and of named conversations apart", async () => {
  const { listen, refunds, cli } = project();
  const url = await listen(env, "--allow-writes");
  const ann = await connect(overHttp(url, ANN));
  const others = [
    await connect(overHttp(url, BOB)),
    await connect(overHttp(url, ANN, { "onceover-conversation": "second" }), { mode: MODERN }),
  ];
  await ann.run("(def mine 1)");
  const { mission } = await ann.run(`${REFUND} (fail 1)`);
  for (const other of others) {
    expect(await other.call("status")).toEqual({ missions: [] });
    expect(await other.text("status", { mission })).toContain("no such mission");
    expect((await other.run("mine")).status).toBe("subject-failure");
    expect((await other.run(REFUND)).status).toBe("returned");
  }
  expect(refunds()).toEqual(["1", "1", "1"]);
  expect((await cli("ledger", "list", "--tenant", "bob", "--json")).stdout.match(/"tool"/g)).toHaveLength(1);

  const back = await connect(overHttp(url, ANN));
  expect([(await back.run(`${REFUND} mine`)).value, refunds().length]).toEqual([1, 3]);
});

it.each([
  [`ann=${ANN},bob=${ANN}`, "given twice"],
  [ANN, "tenant=token"],
  ["ann=short", "at least 16"],
  [" ", "names no tenant"],
])("refuses the tokens %j, and quotes none", async (tokens, cause) => {
  const failure = await project()
    .listen({ ONCEOVER_MCP_TOKENS: tokens })
    .catch(({ message }) => message);
  expect([failure.includes(cause), failure.includes(ANN)]).toEqual([true, false]);
});

it.each(["stdio", "HTTP"])("counts a Yes that comes after the call has timed out, over %s", async (way) => {
  const { stdio, listen, refunds } = project();
  const [gaveUp, asked] = [deferred(), deferred()];
  const answers = {
    get 0() {
      asked.resolve();
      return gaveUp.promise.then(() => YES);
    },
  };
  const { client, call } = await connect(way === "stdio" ? stdio() : overHttp(await listen()), { answers });
  const timeout = new AbortController();
  const sent = client.callTool(
    { name: "eval", arguments: { program: `(def paid ${REFUND}) paid` } },
    { signal: timeout.signal },
  );
  await asked.promise;
  timeout.abort();
  await expect(sent).rejects.toThrow();
  await client.ping();
  gaveUp.resolve();
  await expect.poll(refunds, { timeout: 20_000 }).toEqual(["1"]);
  expect(await call("eval", { program: "(:receipt paid)" })).toMatchObject({
    value: "r-1",
    meanwhile: [{ status: "returned", value: { receipt: "r-1" } }],
  });
  expect((await call("eval", { program: "1" })).meanwhile).toBeUndefined();
});

it("carries out a plan that was approved while it was down, and tells the next call", async () => {
  const { stdio, cli, refunds } = project();
  const first = await connect(stdio());
  const { plan, mission } = await first.call("eval", { program: REFUND });
  await first.client.close();
  await cli("plans", "approve", plan.id);
  const { call } = await connect(stdio());
  await expect.poll(refunds, { timeout: 20_000 }).toEqual(["1"]);
  await expect.poll(async () => (await call("status")).missions).toMatchObject([{ mission, status: "returned" }]);
  expect((await call("eval", { program: "1" })).meanwhile).toMatchObject([{ mission, value: { receipt: "r-1" } }]);
});

it("takes the answer to a question that was asked before it restarted", async () => {
  const { stdio, refunds } = project();
  const params = { name: "eval", arguments: { program: REFUND } };
  const first = await connect(stdio(), { answers: [], mode: MODERN });
  const { requestState } = await first.client.callTool(params, { allowInputRequired: true });
  await first.client.close();
  const { client } = await connect(stdio(), { answers: [], mode: MODERN });
  const answered = async () =>
    (await client.callTool({ ...params, requestState, inputResponses: { approval: YES } })).content[0].text;
  expect([await answered(), await answered(), refunds()]).toEqual([
    expect.stringContaining("r-1"),
    expect.stringContaining("no longer open"),
    ["1"],
  ]);
});

it("reports one Yes of two as one, and counts that person once", async () => {
  const { stdio, cli, refunds } = project();
  const { run, call, questions } = await connect(stdio(), { answers: [YES] });
  const program = '(tool/wire {:to "x"})';
  const { status, note, plan } = await run(program);
  expect([status, note]).toEqual(["planned", expect.stringContaining("1 of the 2 approvals")]);
  await cli("plans", "approve", plan.id).catch(() => {});
  expect([(await run(program)).note, questions.length, refunds()]).toEqual([note, 1, []]);
  await cli("plans", "approve", plan.id, "--by", "someone else");
  expect([(await call("status", { mission: plan.id, wait: 20 })).value, refunds()]).toEqual(["wired", ["x"]]);
});
