import { Hono } from "hono";
import { expect, test } from "vitest";
import { batches, batchKey } from "../../../src/cluster/batches/record.ts";
import { beat } from "../../../src/cluster/heartbeat.ts";
import { schedules } from "../../../src/cluster/schedules/record.ts";
import { skills } from "../../../src/evaluation/skills/skill.ts";
import * as onceover from "../../../src/index.ts";
import { usingDatabase } from "../../../src/interfaces/cli/store.ts";
import { Access } from "../../../src/interfaces/console/access.ts";
import { ROLES, ROUTE_ROLES } from "../../../src/interfaces/console/roles.ts";
import { apiRoutes } from "../../../src/interfaces/console/routes.ts";
import { nextOrder } from "../../../src/ledger/database.ts";
import { missionKey, missions } from "../../../src/ledger/missions.ts";
import { onEachStore, scratchFolder, startRuntime } from "../../support/runtime.ts";
import { asking, PROXY, SECRET, serve, throughProxy } from "./named.ts";
import { playing, shop } from "./shop.mjs";

// These tests walk the server's own table of routes, so a new route is covered as soon as it is mounted.

const REVIEWERS = [
  ...ROLES.map((role) => ({ name: role, role, tenants: "all" })),
  ...["acme", "globex"].map((name) => ({ name, role: "operate", tenants: [name] })),
];

/** Each route must accept one of these. */
const BODIES = [{}, { notDone: true }, { group: 0 }, { name: "bank" }];
const QUERIES = ["", "tenant=globex", "search=A-1042", "search=shared", "search=globex", "search=globex-plan"];

const skillOf = (tenant, name) => ({
  id: `skill-${name}`,
  order: nextOrder(),
  name,
  tenant,
  state: "proposed",
  source: "(defn one [] 1)",
  sourceHash: "1",
  missions: 1,
  origins: [{ mission: `${name}-plan`, tenant, name }],
  evidence: { sourceHash: "1", diverged: [{ mission: "globex-plan", message: "Another result." }], objections: [] },
  releases: [],
  updatedAt: 1,
});

async function setUp(store = scratchFolder()) {
  const { options, sent } = shop(onceover, {
    agents: { clerk: { prompt: "Settle it." } },
    models: { main: playing("(return 1)"), other: playing("(return 2)") },
  });
  const rt = await startRuntime({ ...options, store });
  await rt.missions.list();
  const { client, origin } = await serve(store, { reviewers: { proxy: PROXY, reviewers: REVIEWERS }, secret: SECRET });

  /** Gives a tenant one of every kind of record, each with `name` in it, and gives all that they are known by. */
  async function fill(tenant, name = tenant) {
    const as = (kind) => ({ mission: `${name}-${kind}`, tenant });
    const { plan } = await rt.eval('(tool/refund {:order "A-1042" :cents 1})', as("plan"));
    const { plan: stalled } = await rt.eval("(tool/refund {:cents 2})", as("stalled"));
    const { rows } = await rt.eval('(tool/charge {:order "A-1042"})', as("doubt"));
    await rt.eval('(wait/signal "bank")', as("wait"));
    await rt.eval("1", { mission: "shared", tenant });
    await rt.runOutcome("clerk", {}, { ...as("vote"), candidates: { n: 2, models: ["main", "other"] } });
    const batch = { id: batchKey(`${name}-batch`, tenant), order: nextOrder(), name: `${name}-batch`, tenant };
    await client.plans.approve(stalled.id, { by: name });
    await usingDatabase(store, async (database) => {
      const queue = { priority: 0, obstacle: `${name} has no worker` };
      await database.update(missions, missionKey(`${name}-stalled`, tenant), ({ value }) => ({ ...value, queue }));
      await database.save(batches, undefined, { ...batch, state: "finished", done: 0, counts: {}, usage: {} });
      await database.save(skills, undefined, skillOf(tenant, name));
      const schedule = { id: `${name}-nightly`, order: nextOrder(), cron: "0 3 * * *", timezone: "UTC", next: 1 };
      await database.save(schedules, undefined, { ...schedule, tenant, last: { tick: 1, ...as("wait") } });
    });
    const names = ["plan", "doubt", "wait", "vote"].map((kind) => `${name}-${kind}`);
    const keys = names.map((mission) => missionKey(mission, tenant));
    return [plan.id, stalled.id, rows[0].id, `skill-${name}`, batch.id, batch.name, ...names, ...keys];
  }

  const routes = [...new Map(apiRoutes(client).routes.map((one) => [`${one.method} ${one.path}`, one]))].map(
    ([route, { method, path }]) => ({ route, method, path, at: (id) => path.replace(/:\w+/g, id) }),
  );
  return { rt, client, origin, sent, routes, fill, as: (name) => throughProxy(origin, name) };
}

test("every route has a role, and refuses a stranger and each lesser role", async () => {
  const { routes, origin, as } = await setUp();
  expect(routes.map(({ route }) => route).sort()).toEqual(Object.keys(ROUTE_ROLES).sort());
  for (const { route, method, at } of routes) {
    const statusFor = async (ask) => (await ask(at("x"), method === "GET" ? undefined : {}, method)).status;
    if (method !== "GET") expect(ROUTE_ROLES[route], route).not.toBe("view");
    expect(await statusFor(asking(origin, {})), route).toBe(403);
    expect(await statusFor(as("stranger")), route).toBe(403);
    for (const [rank, role] of ROLES.entries())
      expect((await statusFor(as(role))) === 403, `${route} as ${role}`).toBe(rank < ROLES.indexOf(ROUTE_ROLES[route]));
  }
});

test("a route with no declared role is refused even to an operator", async () => {
  const { client } = await setUp();
  let calls = 0;
  const access = new Access(client, () => new Hono().get("/api/new", (context) => context.json(++calls)));
  const app = new Hono().all("*", (context) => access.answer(context, { role: "operate", tenants: "all" }));
  const response = await app.request("/api/new");
  expect([response.status, calls]).toEqual([403, 0]);
  expect((await response.json()).error).toContain("GET /api/new has no role");
});

test("an approver cannot undo a mission by way of a rejection", async () => {
  const { rt, as } = await setUp();
  const { plan } = await rt.eval("(tool/refund {:cents 1})");
  const { status, body } = await as("approve")(`/api/plans/${plan.id}/reject`, { undo: true });
  expect([status, body.error]).toEqual([403, "This needs the role operate, and yours is approve."]);
  expect((await rt.plans.get(plan.id)).state).toBe("pending");
});

onEachStore("a reviewer of one tenant", (newStore) => {
  test("gets the same from every list, count and search, whatever the others have", async () => {
    const store = await newStore();
    const { routes, fill, as } = await setUp(store);
    await fill("acme");
    const tree = [{ name: "mission globex-plan", alive: true, restarts: 0, children: [] }];
    const worker = { id: "w", order: nextOrder(), machine: "far", state: "running", ended: {}, leaseMs: 6e5, tree };
    await usingDatabase(store, (database) => beat(database, worker));
    const lists = routes.filter(({ method, path }) => method === "GET" && !path.includes(":"));
    const paths = lists.flatMap(({ path }) => QUERIES.map((query) => `${path}?${query}`));
    const readAll = async (name) => {
      const answers = {};
      for (const path of paths) answers[path] = (await as(name)(path)).body;
      // A chart's periods move on with the clock.
      for (const body of Object.values(answers))
        body.periods &&= body.periods.filter(({ outcomes }) => Object.keys(outcomes).length > 0);
      return answers;
    };
    const [before, allBefore] = [await readAll("acme"), await readAll("view")];
    await fill("globex");
    await fill(undefined, "nobody");
    const [after, allAfter] = [await readAll("acme"), await readAll("view")];
    expect(after).toEqual(before);
    expect(JSON.stringify(after["/api/plans?"])).toContain("acme-plan");
    expect(JSON.stringify([Object.values(after), await as("acme")("/api/skills/skill-acme")])).not.toContain("globex");
    // A list that the other tenants' records do not reach would have passed for no reason.
    for (const { path } of lists.filter(({ path }) => path !== "/api/reviewer"))
      expect(allAfter[`${path}?`], `fill() stores nothing that ${path} shows`).not.toEqual(allBefore[`${path}?`]);
  }, 60_000);

  test("can neither read nor change another's record by any route", async () => {
    const { client, routes, fill, sent, as } = await setUp(await newStore());
    const ids = await fill("globex");
    const stored = async () => [await client.missions.list(), await client.plans.list(), await client.ledger.list()];
    const attemptsAt = ({ method, at }) =>
      ids.flatMap((id) =>
        method === "GET"
          ? [[at(id)], [`${at(id)}?tenant=globex`]]
          : BODIES.flatMap((body) => [body, { ...body, tenant: "globex" }]).map((body) => [at(id), body, method]),
      );
    const aimed = routes.filter(({ method, path }) => method !== "GET" || path.includes(":"));
    const [before, calls] = [await stored(), sent.length];
    const refusals = new Map();
    for (const route of aimed) {
      const answers = await Promise.all(attemptsAt(route).map((attempt) => as("acme")(...attempt)));
      expect(
        answers.filter(({ status }) => status !== 400 && status !== 404),
        route.route,
      ).toEqual([]);
      refusals.set(route, answers);
    }
    expect([await stored(), sent.length]).toEqual([before, calls]);

    // The very request that was told of no such record reaches it when its own tenant's reviewer sends it.
    const reachesIt = async (route) => {
      for (const [place, attempt] of attemptsAt(route).entries())
        if (refusals.get(route)[place].status === 404 && [200, 409].includes((await as("globex")(...attempt)).status))
          return true;
      return false;
    };
    for (const route of aimed) expect(await reachesIt(route), `No id or body suits ${route.route}`).toBe(true);
  }, 60_000);
});
