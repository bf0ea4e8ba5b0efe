import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { bank } from "../interfaces/console/named.ts";
import { CLIENT, REVIEWERS, startProvider } from "../interfaces/console/provider.mjs";
import { freePort } from "../support/free-port.mjs";
import { scratchFolder } from "../support/runtime.ts";
import { launchChromium, runConsole } from "./chromium.mjs";

test("two reviewers sign in at an OpenID provider and approve a plan that a viewer can only read", async () => {
  const { rt, store, sent, plan } = await bank();
  const [ours, theirs] = [await plan("acme"), await plan("globex")];
  // The provider is at 127.0.0.1, so the browser comes back from another site, as it would in use.
  const url = `http://localhost:${await freePort()}`;
  const provider = await startProvider(url);
  onTestFinished(provider.close);
  const file = join(scratchFolder(), "reviewers.yaml");
  writeFileSync(file, stringify({ oidc: { issuer: provider.issuer, clientId: CLIENT.id, url }, reviewers: REVIEWERS }));
  const served = await runConsole(store, ["--reviewers", file], { ONCEOVER_CONSOLE_SECRET: CLIENT.secret });
  onTestFinished(served.stop);
  expect(served.link).toBe(`${url}/`);
  const browser = await launchChromium();
  onTestFinished(() => browser.close());

  const signIn = async (account) => {
    const page = await browser.newPage();
    await page.goto(`${url}/#/plans/${ours}`);
    await page.getByRole("link", { name: "Sign in" }).click();
    await page.getByLabel("Account").fill(account);
    await page.getByRole("button", { name: "Continue" }).click();
    return page;
  };
  const approve = (page) => page.getByRole("button", { name: /^Approve/ });
  const approvers = async () => ((await rt.plans.get(ours)).approvals ?? []).map(({ by }) => by);

  await (await signIn("stranger")).getByText("<b>stranger</b>@example.com is not among").waitFor();

  const cy = await signIn("cy");
  await cy.getByText("Your role, view, cannot do this.").first().waitFor();
  expect(await approve(cy).count()).toBe(0);

  const ana = await signIn("ana");
  await ana.getByText("Recorded as ana@example.com").first().waitFor();
  expect(await ana.getByLabel("Your name").count()).toBe(0);
  await approve(ana).click();
  await expect.poll(approvers, { timeout: 30_000 }).toEqual(["ana@example.com"]);
  await ana.goto(`${url}/#/plans/${theirs}`);
  await ana.getByText("There is no such plan.").waitFor();
  await ana.locator(".reviewer summary").click();
  await ana.getByText("May approve for acme.").waitFor();
  await ana.getByRole("button", { name: "Sign out" }).click();
  expect(sent).toEqual([]);
  // The provider asks again, though it still has a session.
  await ana.getByRole("link", { name: "Sign in" }).click();
  await ana.getByLabel("Account").waitFor();

  await approve(await signIn("ben")).click();
  await expect.poll(approvers, { timeout: 30_000 }).toEqual(["ana@example.com", "ben@example.com"]);
  await rt.wait((await rt.plans.get(ours)).mission, { tenant: "acme" });
  expect(sent).toEqual([{ cents: 900 }]);
});
