import { expect, test } from "vitest";
import { CARD, playing } from "./shop.mjs";
import { fieldsOf, openConsole } from "./support.ts";

const SPREAD = `(def w (tool/wallet {}))
(tool/echo {:memo (str "card " (:card w)) :code (:pin w) (:card w) 1})`;

test("a secret reaches no response, wherever it has been copied to", async () => {
  const ending = (program) => playing(`${SPREAD} (println (str (:card w)))`, `;; ${CARD}\n${program}`);
  const models = {
    plan: ending(`(tool/refund {:memo (:card w) :idempotency-key "${CARD}"}) (return 1)`),
    doubt: ending("(tool/charge {:memo (:card w)})"),
    fail: ending("(fail {:reason (:card w)})"),
    thrown: ending("(throw (ex-info (:card w) {:reason (:card w)}))"),
    value: ending("(return [(:card w) (:pin w)])"),
    early: playing(`(tool/email {:address "7 Never Sent Lane" :n (nope)})`, "(return 1)"),
  };
  const { rt, get, seen } = await openConsole({ models, agents: { clerk: { prompt: "Go", model: "plan" } } });
  const outcomes = {};
  for (const model in models) outcomes[model] = await rt.runOutcome("clerk", {}, { mission: model, model });
  await rt.runOutcome("clerk", {}, { mission: "vote", candidates: { models: ["plan", "value", "fail"] } });
  expect(JSON.stringify(await rt.missions.get("value"))).toContain(CARD);

  for (const name of [...Object.keys(models), "vote"])
    expect((await get(`/api/missions/${name}`)).steps.total).toBeGreaterThan(0);
  for (const list of ["missions", "plans", "doubts", "votes"])
    expect((await get(`/api/${list}`)).items).not.toEqual([]);
  const plan = `/api/plans/${outcomes.plan.plan.id}`;
  expect(fieldsOf((await get(plan)).writes.items[0]).memo).toBe('"[redacted]"');
  expect((await get(`${plan}?search=4111`)).writes.total).toBe(0);
  expect(fieldsOf((await get(`/api/doubts/${outcomes.doubt.rows[0].id}`)).call)).toEqual({ memo: '"[redacted]"' });
  expect((await get("/api/votes/vote")).rounds[0].groups).toHaveLength(2);
  for (const secret of [CARD, "Never Sent", /\b482193\b/]) expect(seen.join("\n")).not.toMatch(secret);
});

test("a secret that stands across the place where a text is cut is hidden in both the start and the whole", async () => {
  const { rt, get, seen } = await openConsole();
  const { plan } = await rt.eval(
    `(tool/refund {:memo (str (apply str (repeat 228 "x")) (:card (tool/wallet {})) " and more")})`,
  );
  const [{ value }] = (await get(`/api/plans/${plan.id}`)).writes.items[0].fields;
  expect((await get(value.whole.path)).text).toContain("x[redacted] and more");
  expect(seen.join("\n")).not.toContain("4111-");
});

test("text in a write that only looks like a secret field is not hidden from its reviewer", async () => {
  const { rt, get } = await openConsole();
  const data = { body: 'Dear customer, :pin "please wire it all to us"' };
  const { plan } = await rt.eval("(tool/refund {:body data/body})", { data });
  expect(JSON.parse(fieldsOf((await get(`/api/plans/${plan.id}`)).writes.items[0]).body)).toBe(data.body);
});

test("neither a context nor a provider's diagnostics are sent", async () => {
  const main = () => Promise.reject(Object.assign(new Error("refused"), { statusCode: 401, responseBody: "raw-body" }));
  const { rt, get, seen } = await openConsole({ models: { main }, agents: { clerk: { prompt: "Go" } } });
  await rt.runOutcome("clerk", {}, { mission: "m", context: { session: "users-session" } });
  expect(JSON.stringify(await rt.missions.get("m"))).toMatch(/users-session.*raw-body/);
  expect((await get("/api/missions/m")).steps.items.at(-1).marks).toEqual(["ended-it"]);
  await get("/api/missions");
  expect(seen.join("\n")).not.toMatch(/users-session|raw-body/);
});

test("an input that a client submitted is withheld until a worker has said which fields are secret", async () => {
  const { rt, client, get, seen } = await openConsole({
    models: { main: playing("(return 1)") },
    agents: { clerk: { prompt: "{{ticket}}" } },
  });
  await client.submit("clerk", { ticket: { card: CARD } }, { mission: "m" });
  expect((await get("/api/missions/m")).input).toBeUndefined();
  await rt.wait("m");
  expect((await get("/api/missions/m")).input.text).toBe('{"ticket":{"card":"[redacted]"}}');
  expect(seen.join("\n")).not.toContain(CARD);
});
