import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkedSettings, readReviewers } from "../../../src/interfaces/console/reviewers.ts";
import { scratchFolder } from "../../support/runtime.ts";
import { asking, bank, PROXY, SECRET, serve, throughProxy } from "./named.ts";
import { REVIEWERS } from "./provider.mjs";

const behindProxy = (store, reviewers = REVIEWERS) =>
  serve(store, { reviewers: { proxy: PROXY, reviewers }, secret: SECRET });

test("a plan that needs two approvers takes two verified people, under their own names", async () => {
  const { rt, store, sent, plan } = await bank();
  const [id, { origin }] = [await plan(), await behindProxy(store)];
  const approve = (ask, by) => ask(`/api/plans/${id}/approve`, { by });
  await approve(throughProxy(origin, "ana@example.com"), "one");
  await approve(throughProxy(origin, "ANA@example.com"), "another");
  expect(await rt.plans.get(id)).toMatchObject({ state: "pending", approvals: [{ by: "ana@example.com" }] });
  await approve(throughProxy(origin, "ben@example.com", { [PROXY.groupsHeader]: "staff, finance" }));
  expect((await rt.plans.get(id)).approvals.map(({ by }) => by)).toEqual(["ana@example.com", "ben@example.com"]);
  await rt.wait((await rt.plans.get(id)).mission, { tenant: "acme" });
  expect(sent).toEqual([{ cents: 900 }]);
});

test("the printed link cannot approve such a plan, but can reject it", async () => {
  const { rt, store, plan } = await bank();
  const [id, { origin, link }] = [await plan(), await serve(store, {})];
  const ask = asking(origin, { authorization: `Bearer ${link.split("token=")[1]}` });
  const { status, body } = await ask(`/api/plans/${id}/approve`, { by: "ana@example.com" });
  expect([status, body.error]).toEqual([403, expect.stringContaining("needs 2 approvers, who must sign in")]);
  expect((await rt.plans.get(id)).approvals ?? []).toEqual([]);
  expect((await ask(`/api/plans/${id}/reject`, { by: "support" })).body.state).toBe("rejected");
});

test("a name is believed only from the proxy, and only one", async () => {
  const { origin } = await behindProxy(scratchFolder());
  const refusal = async (ask) => {
    const { status, body } = await ask("/api/reviewer");
    return `${status} ${body.error}`;
  };
  const ana = "ana@example.com";
  expect(await refusal(asking(origin, { [PROXY.nameHeader]: ana }))).toMatch(/403.*through its proxy/);
  expect(await refusal(throughProxy(origin, ana, { "x-onceover-proxy-secret": `${SECRET}x` }))).toMatch(/403.*secret/);
  for (const name of ["", `${ana}, ben@example.com`])
    expect(await refusal(throughProxy(origin, name, { [PROXY.groupsHeader]: "staff" }))).toMatch(/403.*one reviewer/);
  expect(await refusal(throughProxy(origin, ana, { origin: "http://other.test" }))).toMatch(/403.*own pages/);
});

test("one entry decides: a reviewer's own, or else that of the first group listed", async () => {
  const { origin } = await behindProxy(scratchFolder(), [...REVIEWERS, { name: "Zoë", role: "view", tenants: "all" }]);
  const who = async (name, groups) =>
    (
      await throughProxy(origin, Buffer.from(name).toString("latin1"), { [PROXY.groupsHeader]: groups })(
        "/api/reviewer",
      )
    ).body;
  expect(await who("Zoë", "finance")).toEqual({ name: "Zoë", role: "view", tenants: "all" });
  expect(await who("ben", "staff,finance")).toEqual({ name: "ben", role: "approve", tenants: ["acme", "globex"] });
  expect(await who("finance", "")).toEqual({ error: "finance is not among this console's reviewers." });
});

const [ana] = REVIEWERS;
const oidc = { issuer: "https://id.test", clientId: "onceover", url: "https://console.test" };

test.each([
  [{ reviewers: [ana] }, "give either oidc or proxy"],
  [{ proxy: PROXY, oidc, reviewers: [ana] }, "give either oidc or proxy"],
  [{ proxy: PROXY, reviewers: [] }, "reviewers: Too small"],
  [{ proxy: PROXY, reviewers: [{ ...ana, tenants: undefined }] }, 'reviewers.0.tenants: must be "all", or a list'],
  [{ proxy: PROXY, reviewers: [{ ...ana, tenant: "acme" }] }, 'Unrecognized key: "tenant"'],
  [{ proxy: PROXY, reviewers: [{ ...ana, role: "admin" }] }, "reviewers.0.role"],
  [{ proxy: PROXY, reviewers: [{ ...ana, group: "staff" }] }, "either a name or a group"],
  [{ proxy: PROXY, reviewers: [ana, { ...ana, name: "ANA@example.com" }] }, "ana@example.com is listed twice"],
  [{ proxy: { nameHeader: "X-User" }, reviewers: REVIEWERS }, "needs a groupsHeader"],
  [{ oidc: { ...oidc, url: "http://console.test" }, reviewers: [ana] }, "oidc.url: must be https"],
  [{ oidc: { ...oidc, url: "https://console.test/review" }, reviewers: [ana] }, "oidc.url: must have no path"],
  [{ oidc: { ...oidc, issuer: "id.test" }, reviewers: [ana] }, "oidc.issuer: Invalid URL"],
])("bad settings are refused with their cause: %#", async (reviewers, cause) => {
  await expect(serve(scratchFolder(), { reviewers, secret: SECRET })).rejects.toThrow(cause);
});

test("a reviewers file keeps names and tenants as they were typed", async () => {
  const file = join(scratchFolder(), "reviewers.yaml");
  const lines = [
    "\uFEFFproxy: { nameHeader: X-User }",
    "reviewers:",
    "  - { name: 10769150350006150715113, role: view, tenants: [007, no] }",
  ];
  writeFileSync(file, lines.join("\r\n"));
  expect(checkedSettings(await readReviewers(file)).reviewers).toEqual([
    { name: "10769150350006150715113", role: "view", tenants: ["007", "no"] },
  ]);
  writeFileSync(file, "reviewers: [");
  await expect(readReviewers(file)).rejects.toThrow("reviewers.yaml is not YAML or JSON");
});

test("a proxy needs a secret, and a token cannot stand beside reviewers", async () => {
  const reviewers = { proxy: PROXY, reviewers: REVIEWERS };
  await expect(serve(scratchFolder(), { reviewers })).rejects.toThrow("ONCEOVER_CONSOLE_SECRET");
  await expect(serve(scratchFolder(), { reviewers, secret: SECRET, token: SECRET })).rejects.toThrow("takes no token");
});
