import { expect, it } from "vitest";
import { startRuntime } from "../../support/runtime.ts";
import { serve, service, takes } from "./service.ts";

const FORM = "application/x-www-form-urlencoded";
const list = ["a", "b c"];
const map = { x: 1, y: "&" };
const REFUSED = "declined";

/** What arrived for each case, or the reason why nothing did. */
async function arrivals(cases, operationFor, argsFor, read) {
  const { call, seen } = await service(Object.fromEntries(cases.map((each, n) => [`o${n}`, operationFor(each, n)])));
  const arrived = [];
  for (const [n, each] of cases.entries()) {
    const { error } = await call(`o${n}`, argsFor(each));
    arrived.push(seen.length > 0 ? read(seen.pop()) : error.reason);
  }
  expect(arrived).toEqual(cases.map((each) => each.at(-1)));
}

it("writes each parameter in its style, and refuses what the style cannot carry", async () => {
  const cases = [
    [{ in: "query" }, list, "?p=a&p=b%20c"],
    [{ in: "query", explode: false }, list, "?p=a,b%20c"],
    [{ in: "query", style: "pipeDelimited" }, list, "?p=a|b%20c"],
    [{ in: "query", style: "spaceDelimited" }, list, REFUSED],
    [{ in: "query" }, map, "?x=1&y=%26"],
    [{ in: "query" }, { "a&b": 1 }, "?a%26b=1"],
    [{ in: "query" }, { other: 1 }, REFUSED],
    [{ in: "query" }, { x: { y: 1 } }, REFUSED],
    [{ in: "query" }, [], REFUSED],
    [{ in: "query" }, {}, REFUSED],
    [{ in: "query", explode: false }, map, "?p=x,1,y,%26"],
    [{ in: "query", style: "deepObject" }, { x: ["z"] }, "?p%5Bx%5D%5B0%5D=z"],
    [{ in: "query", style: "deepObject" }, ["z"], "?p%5B0%5D=z"],
    [{ in: "query", style: "deepObject" }, { "x][y": 1 }, REFUSED],
    [{ in: "query", content: { "application/json": {} } }, [1], "?p=%5B1%5D"],
    [{ in: "path" }, list, "/a,b%20c"],
    [{ in: "path", style: "label", explode: true }, list, "/.a.b%20c"],
    [{ in: "path", style: "matrix" }, 5, "/;p=5"],
    [{ in: "path", style: "label" }, ".", REFUSED],
    [{ in: "header" }, list, "a,b c"],
    [{ in: "header" }, "a, b", "a, b"],
    [{ in: "header" }, ["a,b"], REFUSED],
  ];
  await arrivals(
    cases,
    ([parameter], n) => ({
      method: "delete",
      path: parameter.in === "path" ? `/o${n}/{p}` : undefined,
      parameters: [
        { name: "p", ...parameter },
        { name: "other", in: "query" },
      ],
    }),
    ([, p]) => ({ p }),
    ({ url, headers }) => headers.p ?? url.replace(/^\/o\d+/, ""),
  );
});

it("writes each field of a form by its encoding", async () => {
  const deep = { style: "deepObject", explode: true };
  const clearable = { anyOf: [{ type: "array" }, { type: "object" }, { type: "string", enum: [""] }] };
  const cases = [
    [undefined, {}, list, "f=a&f=b c"],
    [undefined, {}, { x: [] }, 'f={"x":[]}'],
    [undefined, {}, 9007199254740993n, "f=9007199254740993"],
    [undefined, {}, [], REFUSED],
    [{ explode: false }, {}, list, "f=a,b c"],
    [{ contentType: "application/json" }, {}, list, 'f=["a","b c"]'],
    [deep, {}, [{ x: 1 }, { x: null }], "f[0][x]=1&f[1][x]="],
    [deep, clearable, [], "f="],
    [deep, { properties: { rates: clearable } }, { rates: [] }, "f[rates]="],
    // An empty text would erase every key, which an empty map does not ask for.
    [deep, clearable, {}, REFUSED],
  ];
  await arrivals(
    cases,
    ([encoding, f]) => takes(FORM, { properties: { f } }, { f: encoding }),
    ([, , f]) => ({ body: { f } }),
    ({ body }) => decodeURIComponent(body),
  );
});

it("sends a file as its bytes, and text as text", async () => {
  const binary = { type: "string", format: "binary" };
  const cases = [
    ["application/pdf", binary, "/wCA", "application/pdf ff0080"],
    ["application/octet-stream", { type: "string", format: "byte" }, "/wCA", "application/octet-stream ff0080"],
    ["image/*", binary, { base64: "/w==", type: "image/png" }, "image/png ff"],
    ["application/octet-stream", binary, { text: "é" }, "application/octet-stream c3a9"],
    ["application/octet-stream", binary, "plain words", REFUSED],
    ["text/csv", binary, "ab", "text/csv 6162"],
    ["*/*", { type: "object" }, {}, "application/json 7b7d"],
    ["application/xml", { type: "object" }, { a: 1 }, "invalid-arguments"],
  ];
  await arrivals(
    cases,
    ([type, schema]) => takes(type, schema),
    ([, , body]) => ({ body }),
    ({ headers, bytes }) => `${headers["content-type"]} ${bytes.toString("hex")}`,
  );
});

it("sends a multipart body with its files, its lists and its JSON", async () => {
  const file = { type: "string", format: "binary" };
  const schema = { allOf: [{ properties: { scan: file, more: { type: "array", items: file } } }] };
  const { call, seen } = await service({
    up: takes("multipart/form-data", schema, { scan: { contentType: "image/png" } }),
  });
  const more = [{ text: "1", filename: 'a".txt' }, { text: "2" }];
  await call("up", { body: { scan: "/wCA", more, note: "a\nb", meta: { n: 1 } } });
  const form = await new Response(seen[0].bytes, { headers: seen[0].headers }).formData();
  expect(Buffer.from(await form.get("scan").arrayBuffer()).toString("hex")).toBe("ff0080");
  expect([form.get("scan").type, form.get("note"), form.get("meta")]).toEqual(["image/png", "a\nb", '{"n":1}']);
  expect(form.getAll("more").map(({ name }) => name)).toEqual(['a".txt', "more"]);
  expect(seen[0].body).toContain('name="meta"\r\nContent-Type: application/json');
});

it("sends an operation to its own server, but not past a baseURL that stands for another", async () => {
  const [main, files, sandbox] = [await serve(), await serve(), await serve()];
  const paths = {
    "/up": { post: { operationId: "up", servers: [{ url: files.url }] } },
    "/new": { servers: [{ url: "/v2" }], post: { operationId: "new" } },
  };
  const openapi = { openapi: "3.0.3", servers: [{ url: `${main.url}/v1` }], paths };
  const baseURL = sandbox.url;
  const upstreams = { a: { openapi }, b: { openapi, baseURL }, c: { openapi, baseURL, tools: { up: { baseURL } } } };
  const rt = await startRuntime({ upstreams });
  await rt.eval("(tool/a.up {}) (tool/a.new {}) (tool/b.new {}) (tool/c.up {})");
  expect((await rt.eval("(tool/b.up {})")).error.message).toContain("a server of its own");
  const arrived = [main, files, sandbox].map(({ seen }) => seen.map(({ url }) => url));
  expect(arrived).toEqual([["/v2/new"], ["/up"], ["/v2/new", "/up"]]);
});

it("asks a function for the headers of each call, and hides what it gave", async () => {
  let count = 0;
  const { call, seen } = await service(
    { pay: { parameters: [{ name: "Org", in: "header", required: true }] } },
    {
      headers: async ({ tenant }) => {
        if (!tenant) throw new Error("No tenant.");
        return { org: tenant, authorization: () => `Bearer token-no-${++count}` };
      },
      answer: ({ headers }, response) => response.writeHead(401).end(headers.authorization),
    },
  );
  expect((await call("pay", {}, { tenant: "a" })).error.message).toBe("HTTP 401 Bearer [redacted]");
  await call("pay", {}, { tenant: "b" });
  expect((await call("pay", { Org: "c" }, { tenant: "b" })).error.message).toContain("set by the config");
  expect((await call("pay")).effects).toMatchObject([{ state: "declined" }]);
  const sent = seen.map(({ headers }) => `${headers.org} ${headers.authorization}`);
  expect(sent).toEqual(["a Bearer token-no-1", "b Bearer token-no-2"]);
});

it("loads Swagger 2, with its shared parameters and its forms", async () => {
  const { url, seen } = await serve();
  const tags = { name: "tags", in: "formData", type: "array", items: { type: "integer" }, required: true };
  const openapi = {
    swagger: "2.0",
    host: new URL(url).host,
    schemes: ["http"],
    basePath: "/v1",
    parameters: { tags },
    definitions: { Pet: { properties: { pet_name: { type: "string", "x-nullable": true } } } },
    paths: {
      "/tag": {
        post: {
          operationId: "tag",
          consumes: [FORM],
          parameters: [{ $ref: "#/parameters/tags" }, { name: "why", in: "formData", type: "string" }],
        },
      },
      "/pets": {
        parameters: [{ name: "pet", in: "body", schema: { $ref: "#/definitions/Pet" } }],
        put: { operationId: "put", parameters: [{ name: "ids", in: "query", type: "array", items: {} }] },
      },
    },
  };
  const before = structuredClone(openapi);
  const rt = await startRuntime({ upstreams: { s: { openapi } } });
  await rt.eval('(tool/s.tag {:body {:tags [1 2] :why "x"}}) (tool/s.put {:ids [3 4] :body {:pet-name nil}})');
  expect((await rt.eval('(tool/s.tag {:body {:tags ["x"]}})')).error.reason).toBe("invalid-arguments");
  const sent = seen.map(({ url, body }) => `${url} ${body}`);
  expect(sent).toEqual(["/v1/tag tags=1,2&why=x", '/v1/pets?ids=3,4 {"pet_name":null}']);
  expect(openapi).toEqual(before);
});
