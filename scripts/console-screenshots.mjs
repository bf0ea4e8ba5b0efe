// Takes a picture of every view of the console: node scripts/console-screenshots.mjs FOLDER [empty|ordinary|large]…

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchChromium, runConsole } from "../test/browser/chromium.mjs";
import { SCENES } from "../test/interfaces/console/scenes.mjs";

const LOOKS = {
  light: { viewport: { width: 1280, height: 800 }, colorScheme: "light" },
  dark: { viewport: { width: 1280, height: 800 }, colorScheme: "dark" },
  phone: { viewport: { width: 390, height: 1300 }, colorScheme: "light", isMobile: true },
};

const [folder, ...wanted] = process.argv.slice(2);
if (!folder) throw new Error("Name a folder for the pictures.");
const browser = await launchChromium();

async function photograph(scene, { link, origin }, pages) {
  for (const [look, options] of Object.entries(LOOKS)) {
    const page = await browser.newPage(options);
    page.on("pageerror", (error) => console.error(error));
    await page.goto(link);
    for (const [name, path] of Object.entries({ inbox: "", missions: "missions", cluster: "cluster", ...pages })) {
      await page.goto("about:blank");
      await page.goto(`${origin}/#/${path}`, { waitUntil: "networkidle" });
      await page.locator("h1").waitFor();
      await page.screenshot({
        path: join(folder, `${scene}-${name}-${look}.png`),
        fullPage: scene === "ordinary" || name === "cluster",
      });
      const overflow = await page.evaluate(() => document.documentElement.scrollWidth - screen.width);
      if (overflow > 0) console.error(`${scene} ${name} ${look} is ${overflow} px too wide.`);
    }
    await page.close();
  }
}

for (const scene of wanted.length > 0 ? wanted : Object.keys(SCENES)) {
  const scratch = mkdtempSync(join(tmpdir(), "onceover-"));
  const store = join(scratch, "shop", ".onceover");
  const { runtime, pages } = await SCENES[scene](store);
  const served = await runConsole(store);
  try {
    await photograph(scene, served, pages);
  } finally {
    await Promise.all([served.stop(), runtime.close()]);
    rmSync(scratch, { recursive: true });
  }
}
await browser.close();
