import { expect, it } from "vitest";
import { hang, panel, pay } from "./support.ts";

const paying = (cents) => `${pay(cents)} (return true)`;
const FAIL = '(fail "no")';
const scriptsOf = (amounts) => [...amounts].map((cents) => (cents === "x" ? FAIL : paying(cents)));

it.each([
  ["55555", 3, [5]],
  ["57555", 4, [5]],
  ["5x555", 4, [5]],
  ["57755", 5, [5]],
  ["12555", 5, [5]],
  ["12345", 5, []],
  ["xxxxx", 5, []],
])("asks candidates that pay %s for %i programs, and pays %j", async (amounts, asked, paid) => {
  const { vote, requests, pay } = await panel(scriptsOf(amounts));
  const { usage, votes } = await vote({ start: "quorum" });
  expect(requests.map(({ length }) => length)).toEqual([0, 1, 2, 3, 4].map((seat) => Number(seat < asked)));
  expect([usage.modelCalls, votes[0].candidates.length]).toEqual([asked, asked]);
  expect(pay.calls.map(({ cents }) => cents)).toEqual(paid);
});

it("starts the rest when one hangs, and gives them time however short its patience", async () => {
  const slowly = (ms) => () => new Promise((resolve) => setTimeout(resolve, ms, paying(5)));
  const { vote, pay } = await panel([slowly(600), hang, slowly(20)]);
  const { status, votes } = await vote({ start: "quorum", patienceMs: 0 });
  expect([status, pay.calls.length]).toEqual(["returned", 1]);
  expect(votes[0].candidates.map(({ state }) => state)).toEqual(["voted", "cancelled", "voted"]);
});

it("closes a round in which the late ones hang too", async () => {
  const { vote } = await panel([paying(5), paying(7), hang]);
  expect((await vote({ start: "quorum", patienceMs: 0 })).status).toBe("diverged");
});

it("counts again what the programs do with a write's result, and asks nobody else", async () => {
  const program = `(when (:receipt ${pay(5)}) (tool/mail {:to "a"})) (return true)`;
  const { vote, mail } = await panel(Array(5).fill(program));
  const { status, usage, votes } = await vote({ start: "quorum" });
  expect([status, usage.modelCalls, mail.calls.length]).toEqual(["returned", 3, 1]);
  expect(votes.length).toBeGreaterThan(1);
});

it("starts a quorum afresh for each turn", async () => {
  const { vote, requests } = await panel(Array(3).fill([pay(5), "(return true)"]));
  expect((await vote({ start: "quorum" })).status).toBe("returned");
  expect(requests.map(({ length }) => length)).toEqual([2, 2, 0]);
});

it("refuses a start that it does not know", async () => {
  const { vote } = await panel([paying(5)]);
  await expect(vote({ start: "lazy" })).rejects.toThrow('candidates.start must be "all" or "quorum".');
});
