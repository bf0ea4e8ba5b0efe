import { expect, it, onTestFinished } from "vitest";
import { GLOBAL_DISPATCHER } from "../../../src/tools/upstreams/network.ts";
import { json, serve, service } from "./service.ts";

const get = (...names) => ({ method: "get", parameters: names.map((name) => ({ name, in: "query" })) });

it("gives text only where the media type and the bytes both say so", async () => {
  const cases = [
    ["application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "504b", "UEs="],
    ["application/pdf; charset=utf-8", "2550", "JVA="],
    ["text/plain", "ff80", "/4A="],
    ["application/json", "ff80", "/4A="],
    ["text/plain; charset=iso-8859-1", "ff00", "/wA="],
    ["text/csv; charset=iso-8859-1", "e9", "é"],
    ["application/atom+xml", "c3a9", "é"],
  ];
  const answer = (_, response, count) =>
    response.writeHead(200, { "content-type": cases[count - 1][0] }).end(Buffer.from(cases[count - 1][1], "hex"));
  const { call } = await service({ file: get() }, { answer });
  for (const [type, , value] of cases) expect([type, (await call("file")).value]).toEqual([type, value]);
});

it("shows Location and Link, and no cookie", async () => {
  const headers = { location: "/orders/7", link: '</orders?page=2>; rel="next"', "set-cookie": "s=1" };
  const answer = ({ url }, response) =>
    url === "/bare" ? response.writeHead(201, headers).end() : json(response, 201, { n: 1 }, headers);
  const { call } = await service({ bare: {}, full: {}, list: get() }, { answer });
  expect((await call("bare")).value).toEqual({ location: "/orders/7" });
  expect((await call("full")).value).toEqual({ location: "/orders/7", n: 1 });
  expect((await call("list", { "with-headers": true })).value).toEqual({
    status: 201,
    headers: { location: "/orders/7", link: headers.link, "content-type": "application/json" },
    links: { next: "/orders?page=2" },
    body: { n: 1 },
  });
});

const ITEMS = [1, 2, 3, 4, 5].map((id) => ({ id }));

it.each([
  ["a Link", "at", (items, next) => [items, next && { link: `</list?at=${next}>; rel="next"` }]],
  ["an address", "at", (calls, next) => [{ calls, next_page_uri: next ? `/list?at=${next}` : null }]],
  ["links", "at", (items, next) => [{ items, links: next ? [{ rel: "next", href: `/list?at=${next}` }] : [] }]],
  ["the last id", "starting_after", (data, next) => [{ data, has_more: Boolean(next) }]],
  ["a token", "pageToken", (files, next) => [{ files, nextPageToken: next }]],
  ["an offset", "offset", (rows) => [{ rows }]],
  ["a number", "page", (rows) => [rows]],
])("pages through a list by %s", async (_, name, pageOf) => {
  function answer({ url }, response) {
    const given = Number(new URL(url, "http://x").searchParams.get(name));
    const from = name === "page" ? 2 * Math.max(0, given - 1) : given;
    json(response, 200, ...pageOf(ITEMS.slice(from, from + 2), from + 2 < ITEMS.length ? from + 2 : undefined));
  }
  const { call } = await service({ list: get(name) }, { answer });
  expect((await call("list", { pages: 9 })).value).toEqual({ items: ITEMS, more: false });
  expect((await call("list", { pages: 2 })).value).toEqual({ items: ITEMS.slice(0, 4), more: true });
});

it.each([
  ["a cursor in the body", [], { data: [1], meta: { end_cursor: "abc" } }, true],
  ["a next that is no address", [], { data: [1], next: "abc" }, true],
  ["a flag", [], { data: [1], IsTruncated: true }, true],
  ["a flag that is false", [], { data: [1], isLast: false }, true],
  ["a greater total", [], { data: [1], totalCount: 7 }, true],
  ["a cursor on an empty page", [], { data: [], LastEvaluatedKey: { id: 1 } }, true],
  ["a header", [], [1], true, { "x-ms-continuation": "abc" }],
  ["a parameter", ["since_id"], [1], true],
  ["nothing", ["status"], [1], false],
  ["a total that is reached", ["startAt"], { data: [1], total: 1 }, false],
  ["an empty list", ["limit"], [], false],
  ["a known cursor that is absent", ["pageToken"], { data: [1], nextSyncToken: "abc" }, false],
])("says whether a list that it cannot page may go on, given %s", async (_, names, body, more, headers) => {
  const answer = (_, response) => json(response, 200, body, headers);
  const { call } = await service({ list: get(...names) }, { answer });
  expect((await call("list", { pages: 9 })).value.more).toBe(more);
});

it("does not page to another origin, in a circle, or past an end that it cannot find", async () => {
  const elsewhere = await serve();
  const bodies = { far: { data: [1], next: elsewhere.url }, same: [1], odd: { data: [1], has_more: true } };
  const answer = ({ url }, response) => json(response, 200, bodies[/\w+/.exec(url)[0]]);
  const { call } = await service({ far: get(), same: get("page"), odd: get() }, { answer });
  const said = await Promise.all(
    Object.keys(bodies).map(async (name) => (await call(name, { pages: 5 })).error.message),
  );
  expect(said).toEqual([/not followed/, /same page twice/, /has more pages/].map((it) => expect.stringMatching(it)));
  expect(elsewhere.seen).toEqual([]);
});

it("judges a write by its status and by what its body says", async () => {
  const cases = [
    [408, {}, "in-doubt"],
    [409, { error: { code: "idempotency_key_in_use" } }, "in-doubt"],
    [409, { error: "That address is already in use." }, "declined"],
    [200, { ok: false }, "in-doubt"],
  ];
  const { call } = await service(
    { pay: {} },
    { answer: (_, response, n) => json(response, ...cases[n - 1].slice(0, 2)) },
  );
  for (const each of cases) expect([each, (await call("pay")).effects[0].state]).toEqual([each, each[2]]);
});

it("asks a declined function about a success that says it failed, and about no other", async () => {
  const bodies = [{ ok: true }, { error: "gone" }, { success: false, error: "gone" }, { ok: false, error: "partly" }];
  const asked = [];
  const declined = async ({ message, status }) => asked.push(status) && message.includes("gone");
  const { call } = await service(
    { pay: {} },
    { declined, answer: (_, response, n) => json(response, 200, bodies[n - 1]) },
  );
  const states = [];
  for (const _ of bodies) states.push((await call("pay")).effects[0].state);
  expect([states, asked.length]).toEqual([["done", "done", "declined", "in-doubt"], 2]);
});

it("does not take a write for done when its answer says that it failed", async () => {
  const answer = (_, response) => json(response, 200, { ok: false, error: "no funds" });
  const { call } = await service({ pay: {}, look: get() }, { answer });
  expect(await call("pay")).toMatchObject({ status: "in-doubt", message: expect.stringContaining("no funds") });
  expect((await call("look")).value).toEqual({ ok: false, error: "no funds" });
  expect((await call("look", { pages: 2 })).error.message).toContain("no funds");
  const told = await service({ pay: {} }, { answer, declined: true });
  expect((await told.call("pay")).effects).toMatchObject([{ state: "declined" }]);
});

it("quotes nothing of an answer that is broken JSON", async () => {
  const answer = (_, response) =>
    response.writeHead(200, { "content-type": "application/json" }).end('{"pin": hunter2}');
  const { call } = await service({ look: get() }, { answer });
  expect((await call("look")).error.message).toMatch(/not valid JSON: Unexpected token\.$/);
});

it("declines a write whose TLS handshake fails", async () => {
  const { url } = await serve();
  const { call } = await service({ pay: {} }, { baseURL: url.replace("http:", "https:") });
  expect((await call("pay")).effects).toMatchObject([{ state: "declined" }]);
});

it("puts the key in the service's own header, and waits out a Retry-After that is a date", async () => {
  const answer = (_, response, n) => json(response, n > 1 ? 200 : 429, {}, { "retry-after": new Date().toUTCString() });
  const parameters = [{ name: "Request-Id", in: "header", required: true }];
  const { call, seen, rt } = await service({ pay: { parameters } }, { answer, idempotencyHeader: "request-id" });
  expect((await call("pay")).status).toBe("returned");
  expect(seen[1].headers["request-id"]).toBe((await rt.ledger.list())[0].idempotencyKey);
  expect((await call("pay", { "Request-Id": "mine" })).error.reason).toBe("invalid-arguments");
});

it("waits for longer than fetch would by itself", async () => {
  // Node makes its dispatcher when fetch is first used.
  await fetch("data:,");
  const usual = globalThis[GLOBAL_DISPATCHER];
  onTestFinished(() => Reflect.set(globalThis, GLOBAL_DISPATCHER, usual));
  globalThis[GLOBAL_DISPATCHER] = new usual.constructor({ headersTimeout: 1 });
  const waiting = [];
  const { call, url } = await service({ pay: {} }, { answer: (_, response) => waiting.push(response) });
  const paying = call("pay");
  await expect.poll(() => waiting.length, { timeout: 30_000 }).toBe(1);
  await expect(fetch(url)).rejects.toMatchObject({ cause: { code: "UND_ERR_HEADERS_TIMEOUT" } });
  json(waiting[0], 200, "paid");
  expect((await paying).value).toBe("paid");
});
