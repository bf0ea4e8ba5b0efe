// Times the console on a store of 100,000 missions, a plan of 10,000 writes and a journal of 10,000 calls:
// node bench/console.mjs [REDIS_URL of an empty Redis]

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchChromium, runConsole } from "../test/browser/chromium.mjs";
import { SCENES } from "../test/console/scenes.mjs";

const REPEATS = 9;

const folder = mkdtempSync(join(tmpdir(), "onceover-"));
const store = process.argv[2] ?? folder;
const { runtime, pages } = await SCENES.large(store);
await runtime.close();
const { origin, token, link, stop } = await runConsole(store);
const browser = await launchChromium();

async function timed(work) {
  const times = [];
  for (let repeat = 0; repeat <= REPEATS; repeat++) {
    const began = performance.now();
    await work();
    times.push(Math.round(performance.now() - began));
  }
  return { "first ms": times.shift(), "median ms": times.sort((a, b) => a - b)[Math.floor(REPEATS / 2)] };
}

async function get(path) {
  const response = await fetch(`${origin}/api/${path}`, { headers: { authorization: `Bearer ${token}` } });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const results = {};
try {
  const requests = {
    "the list": "missions",
    "by state and tenant": "missions?state=subject-failure&tenant=acme",
    "a page half way down": `missions?after=${(await get("missions?search=order-50000")).items[0].id}`,
    "a search for the oldest id": "missions?search=order-0",
    "the charts": "activity",
    "the inbox's plans": "plans",
    "10,000 writes": pages.plan,
    "10,000 calls": pages.mission,
    "a 300 KB argument": pages.argument,
  };
  for (const [name, path] of Object.entries(requests)) results[`API: ${name}`] = await timed(() => get(path));

  const page = await browser.newPage();
  await page.goto(link);
  const views = {
    "the list": ["missions", "tbody tr"],
    "the charts": ["cluster", ".column span"],
    "10,000 writes": [pages.plan, "tbody tr"],
    "10,000 calls": [pages.mission, ".timeline li"],
    "a 300 KB argument": [pages.argument, "tbody tr"],
  };
  for (const [name, [path, drawn]] of Object.entries(views))
    results[`Page load: ${name}`] = await timed(async () => {
      await page.goto("about:blank");
      await page.goto(`${origin}/#/${path}`);
      await page.waitForFunction((selector) => document.querySelector(selector), drawn);
    });
} finally {
  await Promise.all([browser.close(), stop()]);
  rmSync(folder, { recursive: true });
}
console.table(results);
