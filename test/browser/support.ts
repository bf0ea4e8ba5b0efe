import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import * as onceover from "../../src/index.ts";
import { startConsole } from "../../src/interfaces/console/server.ts";
import { playing, shop } from "../interfaces/console/shop.mjs";
import { scratchFolder, startRuntime } from "../support/runtime.ts";
import { launchChromium } from "./chromium.mjs";

const PATIENCE_MS = 20_000;

async function inThisProcess(store) {
  const client = await onceover.createClient({ store });
  const { link, close } = await startConsole(client);
  return { link, client, origin: new URL(link).origin, stop: () => close().then(() => client.close()) };
}

export const clerk = (...programs) => ({
  agents: { clerk: { prompt: "Settle it." } },
  models: { main: playing(...programs) },
});

/** Opens Chromium for a file's tests. Gives a function that makes a shop, a console over its store, and a tab. */
export function inChromium(serve = inThisProcess) {
  let browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser.close());

  async function tabFor(served, options) {
    const page = await browser.newPage(options);
    page.setDefaultTimeout(PATIENCE_MS);
    const [requests, problems] = [[], []];
    page.on("request", (request) => requests.push(request));
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (said) => /Content Security Policy|Trusted/.test(said.text()) && problems.push(said.text()));
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    const open = async (path = "") => {
      if (page.url() === "about:blank") {
        await page.goto(served.link);
        await page.getByRole("heading", { name: "Inbox" }).waitFor();
      }
      await page.goto(`${served.origin}/#/${path}`);
    };
    const sees = (text) => page.getByText(text, { exact: true }).first().waitFor();
    const press = (name) => page.getByRole("button", { name }).click();
    const follow = (name) => page.getByRole("link", { name }).first().click();
    const decide = async (name, by = "ops") => {
      await page.getByLabel("Your name").filter({ visible: true }).fill(by);
      await press(name);
    };
    /** Waits until the elements that match have these texts, with their white space collapsed. */
    const shows = (selector, texts) =>
      expect
        .poll(
          async () => (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim()),
          {
            timeout: PATIENCE_MS,
          },
        )
        .toEqual(texts);
    return { page, requests, open, sees, press, follow, decide, shows };
  }

  return async function setUp({ store = scratchFolder(), hasWorker = true, runtime = {}, ...spec } = {}) {
    const { options, sent, orders } = shop(onceover, spec);
    const rt = await startRuntime({ ...options, ...runtime, store });
    const worker = await (hasWorker ? rt.worker() : rt.missions.list());
    const served = await serve(store);
    onTestFinished(() => served.stop());
    const newTab = (settings) => tabFor(served, settings);
    return { rt, worker, sent, orders, store, newTab, ...served, ...(await newTab()) };
  };
}
