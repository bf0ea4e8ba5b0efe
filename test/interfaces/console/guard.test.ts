import { request } from "node:http";
import { expect, test } from "vitest";
import { runConsole } from "../../browser/chromium.mjs";
import { scratchFolder, startRuntime } from "../../support/runtime.ts";
import { openConsole } from "./support.ts";

/** `fetch` does not let a caller set Host. The request itself always goes to this console. */
const statusOf = (url, headers, method = "GET") =>
  new Promise((resolve, reject) =>
    request(url, { headers, method }, (response) => resolve(response.resume().statusCode))
      .on("error", reject)
      .end(),
  );

test("no route gives or takes anything without the token as a bearer", async () => {
  const { rt, origin, token } = await openConsole();
  const { plan } = await rt.eval("(tool/refund {:cents 1})", { mission: "m" });
  const paths = [
    "status",
    "cluster",
    "activity",
    "missions",
    "missions/m",
    "plans",
    `plans/${plan.id}`,
    "doubts",
    "votes",
    "skills",
  ];
  for (const path of paths) {
    const url = `${origin}/api/${path}`;
    expect(await statusOf(url, { authorization: `Bearer ${token}` })).toBe(200);
    expect(await statusOf(`${url}?token=${token}`, { cookie: `token=${token}` })).toBe(401);
    expect(await statusOf(url, { authorization: `Bearer ${token.slice(1)}` })).toBe(401);
  }
  expect(await statusOf(`${origin}/api/plans/${plan.id}/approve`, {}, "POST")).toBe(401);
  expect((await rt.plans.get(plan.id)).state).toBe("pending");
});

test("another host name or origin is refused even with the token, and a tunnel or a named proxy is not", async () => {
  const { origin, token } = await openConsole({ served: { allowHosts: ["Console.test"] } });
  const ask = (headers) => statusOf(`${origin}/api/missions`, { authorization: `Bearer ${token}`, ...headers });
  expect(origin).toMatch(/^http:\/\/127\.0\.0\.1:/);
  for (const host of ["other.test", "localhost.other.test", "192.0.2.1"]) expect(await ask({ host })).toBe(403);
  for (const from of ["http://other.test", "null", "http://127.0.0.1:1"]) expect(await ask({ origin: from })).toBe(403);
  expect(await statusOf(origin, { host: "other.test" })).toBe(403);
  expect(await ask({ origin })).toBe(200);
  expect(await ask({ host: "localhost:9000", origin: "http://localhost:9000" })).toBe(200);
  expect(await ask({ host: "console.test", origin: "https://console.test" })).toBe(200);
});

test("the page may load only its own files, and data is not cached", async () => {
  const { origin, token } = await openConsole();
  const { headers } = await fetch(origin);
  expect(headers.get("content-security-policy")).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  expect(headers.get("content-security-policy")).not.toMatch(/unsafe|https?:|\*/);
  expect(headers.get("referrer-policy")).toBe("no-referrer");
  const data = await fetch(`${origin}/api/missions`, { headers: { authorization: `Bearer ${token}` } });
  expect(data.headers.get("cache-control")).toBe("no-store");
});

test("a bad request is told its cause", async () => {
  const { get, post } = await openConsole();
  const refusal = (httpStatus, cause) => ({ httpStatus, error: expect.stringContaining(cause) });
  expect(await get("/api/missions?state=done")).toEqual(refusal(400, "returned"));
  expect(await get("/api/missions?stat=returned")).toEqual(refusal(400, "stat"));
  expect(await get("/api/missions?limit=1e9")).toEqual(refusal(400, "limit"));
  expect(await get("/api/missions?after=nothing")).toEqual(refusal(400, "nothing"));
  for (const kind of ["missions", "plans", "doubts", "votes", "skills"])
    expect(await get(`/api/${kind}/%E2%80%AE%00`)).toEqual(refusal(404, "no such"));
  expect(await get("/api/plans/p/approve", { method: "POST", body: "{" })).toEqual(refusal(400, "JSON"));
  expect(await post("/api/plans/p/approve", { by: "x".repeat(1_000_001) })).toEqual(refusal(413, "larger"));
});

test("the command prints its link, refuses a folder with no ledger, and ends on a signal", async () => {
  const store = scratchFolder();
  await expect(runConsole(store)).rejects.toThrow("There is no ledger");
  await (await startRuntime({ store })).missions.list();
  const { link, stop } = await runConsole(store);
  expect(await stop()).toBe(0);
  expect(link).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#token=[0-9a-f]{48}$/);
});
