import { expect, test } from "vitest";
import { playing } from "../interfaces/console/shop.mjs";
import { onEachStore } from "../support/runtime.ts";
import { runConsole } from "./chromium.mjs";
import { clerk, inChromium } from "./support.ts";

// These run `onceover console` as a user would.
const setUp = inChromium(runConsole);

onEachStore("the console in Chromium", (newStore) => {
  test("approving a plan makes its write happen once", async () => {
    const spec = clerk("(def cents 4200)\n(tool/refund {:cents cents})\n(return cents)");
    const { rt, sent, page, open, sees } = await setUp({ store: await newStore(), ...spec });
    await open();
    await sees("Nothing waits for you");
    await rt.submit("clerk", {}, { mission: "ticket-81" });
    await page.getByRole("link", { name: /refund.*ticket-81/ }).click();
    expect(await page.locator(".line.writes .source").innerText()).toBe("(tool/refund {:cents cents})");

    const approve = page.getByRole("button", { name: "Approve 1 write" });
    await approve.click();
    await page.getByLabel("Your name").fill("support");
    await page.getByLabel("Your name").press("Enter");
    await page.getByLabel("Note", { exact: true }).fill("Photos checked");
    expect([sent, await rt.plans.list({ state: "approved" })]).toEqual([[], []]);
    await approve.dblclick();
    await sees("applied");
    await sees("returned");
    expect(sent).toEqual([{ tool: "refund", cents: 4200 }]);
    expect(await rt.plans.list()).toMatchObject([{ decision: { by: "support", note: "Photos checked" } }]);
  });

  test("resolving a doubt lets its mission finish", async () => {
    const spec = clerk("(return (tool/charge {:cents 2900}))");
    const { rt, sent, page, open, sees, press } = await setUp({ store: await newStore(), ...spec });
    await rt.submit("clerk", {}, { mission: "renewal" });
    await open();
    await page.getByRole("link", { name: /charge.*renewal/ }).click();
    await page.getByLabel("Your name").fill("ops");
    await page.getByLabel("It happened").check();
    await page.getByLabel("Its result").fill("{oops");
    await press("Resolve");
    expect(await page.getByRole("alert").innerText()).toContain("not JSON");
    await page.getByLabel("Its result").fill('{"receipt": 9007199254740993}');
    await press("Resolve");
    await sees("done, by ops");
    await page.getByRole("link", { name: "renewal" }).click();
    await sees("returned");
    expect(await page.getByRole("region", { name: "Result" }).innerText()).toContain("9007199254740993");
    expect(sent).toHaveLength(1);
  });
});

test("markup in a tool's result, a key, a program and a name stays text", async () => {
  const markup = "<img src=x onerror=window.ran=1><script>window.ran=1</script><b>bold</b>";
  const { rt, page, open } = await setUp();
  await rt.eval(`(tool/echo {"${markup}" "${markup}"})`, { mission: markup, tenant: markup });
  await open("missions");
  await page.getByRole("link", { name: markup }).click();
  await page.getByRole("button", { name: /echo/ }).click();
  expect(await page.locator(".part", { hasText: "Result" }).innerText()).toContain(`"${markup}": "${markup}"`);
  expect(await page.locator("h1").innerText()).toBe(markup);
  expect(await page.locator("main :is(img, script, b)").count()).toBe(0);
  expect(await page.evaluate("window.ran")).toBeUndefined();
});

test("with no token there is no data, and the token goes nowhere but the API's header", async () => {
  const { rt, page, requests, origin, token, link, sees } = await setUp();
  await rt.eval("(tool/refund {})", { mission: "private-name" });
  for (const address of [`${origin}/#/missions`, `${origin}/#token=wrong`]) {
    await page.goto(address);
    await sees("This console needs its link");
    expect(await page.content()).not.toContain("private-name");
  }
  await page.goto(link);
  await sees("private-name");
  expect(page.url()).toBe(`${origin}/#/`);
  await page.reload();
  await sees("private-name");
  await page.goBack();
  expect(page.url()).not.toContain(token);
  for (const request of requests) {
    expect(request.url().startsWith(origin)).toBe(true);
    expect(request.url().split("#")[0] + request.headers().referer).not.toContain(token);
  }
});

test("nothing disguises a write: not an invisible character, a long argument or a 64-bit id", async () => {
  const { rt, page, open, press } = await setUp();
  const args = {
    to: "safe\u202egnp.exe",
    "a\u200bb": "\u{e0041}\u00a0",
    body: `${"x".repeat(300_000)}TAIL`,
    id: 2n ** 63n - 1n,
  };
  const { plan } = await rt.eval("(tool/refund data/args) ; \u2066", { data: { args } });
  await open(`plans/${plan.id}`);
  const writes = page.getByRole("region", { name: "Writes" });
  expect(await writes.locator("mark").first().innerText()).toBe("U+202E");
  expect(await writes.locator("mark").allInnerTexts()).toEqual(["U+202E", "U+200B", "U+E0041 U+00A0"]);
  expect(await page.locator("main").textContent()).not.toMatch(/\p{Cf}/u);
  expect(await writes.innerText()).toContain("9223372036854775807");
  await writes.getByRole("button", { name: "299,766 more characters" }).click();
  await writes.getByText('TAIL"').waitFor();
  await press("Show less");
  await writes.getByText('TAIL"').waitFor({ state: "detached" });
});

test("the keyboard alone rejects a plan, searches missions and opens a step", async () => {
  const { rt, sent, page, open, sees } = await setUp();
  for (const mission of ["first", "second"]) await rt.eval("(tool/refund {:cents 1})", { mission });
  const keys = async (...names) => {
    for (const name of names) await page.keyboard.press(name);
  };
  const tabTo = async (target) => {
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
      expect(presses).toBeLessThan(30);
      await keys("Tab");
    }
  };
  await open();
  await sees("second");
  await keys("j", "j", "Enter");
  await tabTo(page.getByLabel("Your name"));
  await page.keyboard.type("jk/ops");
  await tabTo(page.getByRole("button", { name: "Reject" }));
  await keys("Enter");
  await sees("Rejected by jk/ops");
  await tabTo(page.getByRole("link", { name: "Missions" }));
  await keys("Enter");
  await sees("first");
  await keys("/", "s", "e", "c");
  await page.getByText("first").waitFor({ state: "detached" });
  await tabTo(page.getByRole("link", { name: "second" }));
  await keys("Enter");
  await sees("held");
  await keys("j", "j", "Enter");
  await sees("Arguments");
  expect([sent, (await rt.missions.get("second")).state]).toEqual([[], "cancelled"]);
});

test("picking a group of a diverged vote makes that group's write", async () => {
  const models = { a: playing("(return (tool/email {:n 1}))"), b: playing("(return (tool/email {:n 2}))") };
  const { rt, sent, page, open, sees, press } = await setUp({
    models,
    agents: { clerk: { prompt: "Go", model: "a" } },
  });
  const { groups } = await rt.runOutcome("clerk", {}, { mission: "split", candidates: { models: ["a", "b"] } });
  await open();
  await page.getByRole("link", { name: /split/ }).click();
  await page.getByLabel("Your name").fill("ops");
  await press("Pick group 1");
  await sees("returned");
  expect(sent).toEqual([{ tool: "email", ...groups[1].writes[0].args }]);
});

test("cancelling a mission asks first", async () => {
  const { rt, page, open, sees, press } = await setUp();
  await rt.eval("(tool/refund {})", { mission: "m" });
  await open("missions/m");
  await press("Cancel…");
  await page.keyboard.press("Escape");
  expect((await rt.missions.get("m")).state).toBe("planned");
  await press("Cancel…");
  await page.getByLabel("Your name").fill("ops");
  await press("Cancel the mission");
  await sees("Cancelled by ops");
});

test("a page keeps what it shows, and says so, when the console has stopped", async () => {
  const { page, open, sees, stop } = await setUp();
  await open("cluster");
  await sees("sweeper");
  await stop();
  expect(await page.getByRole("alert").innerText()).toContain("cannot be reached");
  await sees("sweeper");
});
