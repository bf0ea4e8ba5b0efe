import { expect, onTestFinished, test, vi } from "vitest";
import { freePort } from "../../support/free-port.mjs";
import { scratchFolder } from "../../support/runtime.ts";
import { serve } from "./named.ts";
import { CLIENT, REVIEWERS, startProvider } from "./provider.mjs";

async function setUp({ secret = CLIENT.secret, ...kind } = {}) {
  const url = `http://127.0.0.1:${await freePort()}`;
  const { issuer, close } = await startProvider(url, kind);
  onTestFinished(close);
  const reviewers = { oidc: { issuer, clientId: CLIENT.id, url }, reviewers: REVIEWERS };
  await serve(scratchFolder(), { reviewers, secret: kind.isPublic ? undefined : secret });

  /** Someone with cookies of their own. */
  return function visitor() {
    const cookies = new Map();
    const visit = async (path, init = {}) => {
      const headers = { cookie: [...cookies].map((pair) => pair.join("=")).join("; ") };
      const response = await fetch(new URL(path, url), { redirect: "manual", headers, ...init });
      for (const cookie of response.headers.getSetCookie()) cookies.set(...cookie.match(/^(.*?)=([^;]*)/).slice(1));
      return response;
    };
    /** Goes through the provider, and gives the address that it sends the browser back to. */
    const authorize = async (account, query = "") => {
      let next = new URL(`/auth/sign-in${query}`, url);
      while (next.pathname !== "/auth/callback") {
        if (next.pathname.startsWith("/interaction/")) next.searchParams.set("account", account);
        next = new URL((await visit(next)).headers.get("location"), next);
      }
      return next;
    };
    const signIn = async (...asked) => visit(await authorize(...asked));
    const who = async (init) => (await visit("/api/reviewer", init)).json();
    return { url, visit, authorize, signIn, who };
  };
}

const NOBODY = { error: "Sign in first.", signIn: expect.stringMatching(/\/auth\/sign-in$/) };

test.each([{}, { inIdToken: true }, { isPublic: true }])("a reviewer is known by name or group: %o", async (kind) => {
  const visitor = await setUp(kind);
  const found = [];
  for (const account of ["ana", "ben", "cy"]) {
    const { signIn, who } = visitor();
    expect(await who()).toEqual(NOBODY);
    await signIn(account);
    found.push(await who());
  }
  expect(found).toMatchObject([
    { name: "ana@example.com", role: "approve", tenants: ["acme"] },
    { name: "ben@example.com", role: "approve", tenants: ["acme", "globex"] },
    { name: "cy@example.com", role: "view", tenants: ["acme"] },
  ]);
});

test("whoever is not signed in is told why", async () => {
  const visitor = await setUp();
  for (const [account, cause] of [
    ["stranger", "&lt;b&gt;stranger&lt;/b&gt;@example.com is not among"],
    ["unverified", "has not verified the address ana@example.com"],
    ["nameless", "gave no email"],
    ["unknown", "access_denied"],
  ]) {
    const { signIn, who } = visitor();
    const response = await signIn(account);
    expect([response.status, await response.text()]).toEqual([403, expect.stringContaining(cause)]);
    expect(await who()).toEqual(NOBODY);
  }
  const { signIn } = (await setUp({ secret: "another" }))();
  expect(await (await signIn("ana")).text()).toContain("The provider did not sign you in");
});

test("a sign-in works once, in the browser that began it, and leads only to the console's own pages", async () => {
  const visitor = await setUp();
  const [ana, other] = [visitor(), visitor()];
  const first = await ana.authorize("ana", "?page=%23/plans/p1");
  const second = await ana.authorize("ana", "?page=//other.test");
  expect([(await other.visit(first)).status, await other.who()]).toEqual([400, NOBODY]);
  expect((await ana.visit(first)).headers.get("location")).toBe(`${ana.url}/#/plans/p1`);
  expect((await ana.visit(second)).headers.get("location")).toBe(`${ana.url}/#//other.test`);
  expect((await ana.visit(first)).status).toBe(400);
});

test("a session ends on the server, at sign-out or after its hours", async () => {
  const { signIn, visit, who } = (await setUp())();
  const session = async () => {
    const cookie = (await signIn("ana")).headers.getSetCookie().find((one) => one.startsWith("onceover-session"));
    expect(cookie).toMatch(/HttpOnly; SameSite=Lax/);
    const init = { headers: { cookie: cookie.split(";")[0] } };
    expect((await who(init)).name).toBe("ana@example.com");
    return init;
  };
  const first = await session();
  await visit("/auth/sign-out", { method: "POST" });
  expect(await who(first)).toEqual(NOBODY);
  const second = await session();
  vi.setSystemTime(Date.now() + 8 * 3_600_000);
  onTestFinished(() => vi.useRealTimers());
  expect(await who(second)).toEqual(NOBODY);
});

test("a provider that is away is named at the start", async () => {
  const { issuer, close } = await startProvider("https://console.test");
  await close();
  const reviewers = { oidc: { issuer, clientId: CLIENT.id, url: "https://console.test" }, reviewers: REVIEWERS };
  await expect(serve(scratchFolder(), { reviewers })).rejects.toThrow(`Cannot use the OpenID provider at ${issuer}`);
});
