import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { freePort } from "../../support/free-port.mjs";
import { scratchFolder, startRuntime } from "../../support/runtime.ts";
import { serve } from "./service.ts";

const SHOP = fileURLToPath(new URL("../../fixtures/shop.openapi.yaml", import.meta.url));
const headers = { authorization: "Bearer sesame-seed" };
const json = (response, status, body) => response.writeHead(status, { "content-type": "application/json" }).end(body);

async function shop(answer = (_, response) => json(response, 200, '{"id":9007199254740993}'), more = {}) {
  const { seen, url } = await serve(answer);
  return {
    seen,
    rt: await startRuntime({ upstreams: { shop: { openapi: SHOP, baseURL: `${url}/v1`, headers, ...more } } }),
  };
}

const REFUND = '(tool/shop.refund {:id "7" :body {:cents 5}})';
const caught = (program) => `(try ${program} (catch Exception e [(:reason (ex-data e)) (ex-message e)]))`;

it("reads with safe methods, and writes with an idempotency key, keeping 64-bit ids both ways", async () => {
  const { rt, seen } = await shop();
  const program = `(let [{:keys [id]} (tool/shop.getOrder {:id "7" :expand ["a" "b&c"] :x-trace "t"})]
    (tool/shop.refund {:id "7" :body {:cents 5 :customer id :note nil}}) (tool/shop.delete_orders_id {:id "7"}) id)`;
  const { plan } = await rt.eval(program, { dryRun: true });
  expect(seen).toMatchObject([
    { method: "GET", url: "/v1/orders/7?expand=a&expand=b%26c", headers: { ...headers, "x-trace": "t" } },
  ]);
  expect((await rt.plans.apply(plan.id, { by: "test", asRecorded: true })).value).toBe(9007199254740993n);
  expect(seen.slice(1)).toMatchObject([
    {
      method: "POST",
      body: '{"cents":5,"customer":9007199254740993,"note":null}',
      headers: { "idempotency-key": expect.stringMatching(/^\w{32}$/) },
    },
    { method: "DELETE", url: "/v1/orders/7" },
  ]);
});

it("keeps arguments inside their path segment, and away from the credentials", async () => {
  const { rt, seen } = await shop();
  const get = (args) => rt.eval("(tool/shop.getOrder data/args)", { data: { args } });
  for (const id of ["../admin", "a/b?c#d", "%2e%2e", "\\x"]) await get({ id });
  expect(seen.map(({ url }) => url)).toEqual(
    ["..%2Fadmin", "a%2Fb%3Fc%23d", "%252e%252e", "%5Cx"].map((id) => `/v1/orders/${id}`),
  );
  for (const args of [
    { id: ".." },
    { id: "." },
    { id: "" },
    { id: "7", "X-Trace": "a\r\nb: c" },
    { id: "7", Authorization: "x" },
  ]) {
    expect((await get(args)).status).toBe("subject-failure");
  }
  expect((await rt.eval('(tool/shop.refund {:id "7" :body {:cents 0}})')).error.message).toContain("body.cents");
  expect(seen).toHaveLength(4);
});

it("takes a 4xx as a decline without quoting the credential, and waits out a 429", async () => {
  const { rt, seen } = await shop((request, response, count) =>
    count === 1
      ? response.writeHead(429, { "retry-after": "0" }).end()
      : json(response, 402, `bad ${request.headers.authorization}`),
  );
  expect((await rt.eval(caught(REFUND))).value).toEqual(["declined", "HTTP 402 bad Bearer [redacted]"]);
  expect(seen).toHaveLength(2);
});

it.each([
  ["a 5xx", (_, response) => json(response, 503, "{}")],
  ["a timeout", () => {}],
  ["a dropped connection", (_, response) => response.socket.destroy()],
])("is in doubt after %s", async (_, answer) => {
  const { rt, seen } = await shop(answer, { timeoutMs: 1500 });
  expect((await rt.eval(caught(REFUND))).status).toBe("in-doubt");
  expect(seen.length).toBeLessThanOrEqual(1);
});

it("declines a write whose connection is refused, and counts one as done whose answer is garbled", async () => {
  const closed = await shop(undefined, { baseURL: `http://127.0.0.1:${await freePort()}` });
  expect((await closed.rt.eval(caught(REFUND))).value[0]).toBe("declined");
  const garbled = await shop((_, response) => json(response, 201, "{oops"));
  expect((await garbled.rt.eval(REFUND)).effects[0].state).toBe("done");
});

it("follows a read's redirect within the service, and sends nothing to another", async () => {
  const elsewhere = await serve((_, response) => json(response, 200, "{}"));
  const targets = {
    "/v1/orders/near": "/v1/orders/7",
    "/v1/orders/far": elsewhere.url,
    "/v1/orders/7/refunds": elsewhere.url,
  };
  const { rt } = await shop(({ url }, response) =>
    targets[url] ? response.writeHead(307, { location: targets[url] }).end() : json(response, 200, '{"id":7}'),
  );
  expect((await rt.eval('(tool/shop.getOrder {:id "near"})')).value).toEqual({ id: 7 });
  expect((await rt.eval('(tool/shop.getOrder {:id "far"})')).error.message).toContain("not followed");
  expect((await rt.eval(caught(REFUND))).value[0]).toBe("declined");
  expect(elsewhere.seen).toEqual([]);
});

it("loads a description from a URL, and a 3.1 one in JSON that is split over files", async () => {
  const { url, seen } = await serve(({ url }, response) =>
    url === "/api.yaml" ? response.end(readFileSync(SHOP)) : json(response, 200, "1"),
  );
  const folder = scratchFolder();
  const content = { "application/x-www-form-urlencoded": { schema: { $ref: "./note.json" } } };
  const paths = { "/notes": { post: { operationId: "notes/add", requestBody: { content } } } };
  writeFileSync(
    join(folder, "api.json"),
    JSON.stringify({ openapi: "3.1.0", info: { title: "n", version: "1" }, servers: [{ url }], paths }),
  );
  writeFileSync(
    join(folder, "note.json"),
    JSON.stringify({ type: "object", properties: { text: { type: ["string", "null"] } } }),
  );
  const rt = await startRuntime({
    upstreams: { shop: { openapi: `${url}/api.yaml` }, split: { openapi: join(folder, "api.json") } },
  });
  expect(
    (await rt.eval('[(tool/shop.getOrder {:id "7"}) (tool/split.notes/add {:body {:text "a&b"}})]')).value,
  ).toEqual([1, 1]);
  expect(seen.at(-1).body).toBe("text=a%26b");
  expect((await rt.eval("(tool/split.notes/add {:body {:text 1}})")).error.reason).toBe("invalid-arguments");
});

it("names the cause when a description cannot be used", async () => {
  await expect(startRuntime({ upstreams: { s: { openapi: { swagger: "2.0" } } } })).rejects.toThrow(
    /upstream s.*not an OpenAPI 3/,
  );
  await expect(startRuntime({ upstreams: { s: { openapi: SHOP } } })).rejects.toThrow(/Give a baseURL/);
});
