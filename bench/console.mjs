// Times the console on a store of 100,000 missions, a plan of 10,000 writes and a journal of 10,000 calls:
// node bench/console.mjs [REDIS_URL of an empty Redis]

import { launchChromium, runConsole } from "../test/browser/chromium.mjs";
import { SCENES } from "../test/interfaces/console/scenes.mjs";
import { figure, median, printTable, scratchFolder, timed } from "./measure.mjs";

const REPEATS = 9;

const store = process.argv[2] ?? scratchFolder();
const { runtime, pages } = await SCENES.large(store);
await runtime.close();
const { origin, token, link, stop } = await runConsole(store);
const browser = await launchChromium();

const rows = [];

async function measure(name, work) {
  const times = [];
  for (let repeat = 0; repeat <= REPEATS; repeat++) times.push((await timed(work)).ms);
  rows.push([name, figure(times[0]), figure(median(times.slice(1)))]);
}

async function get(path) {
  const response = await fetch(`${origin}/api/${path}`, { headers: { authorization: `Bearer ${token}` } });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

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
  for (const [name, path] of Object.entries(requests)) await measure(`API: ${name}`, () => get(path));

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
    await measure(`Page load: ${name}`, async () => {
      await page.goto("about:blank");
      await page.goto(`${origin}/#/${path}`);
      await page.waitForFunction((selector) => document.querySelector(selector), drawn);
    });
} finally {
  await Promise.all([browser.close(), stop()]);
}
printTable(["What", "First, ms", "Median, ms"], rows);
