import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export function launchChromium() {
  const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
  const executablePath = process.env.CHROMIUM || onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error("Install Chromium, or set CHROMIUM to its path.");
  const offline = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--no-first-run", ...offline] });
}

/** Runs `onceover console` as a user would. `origin` and `token` are from the link that it prints. */
export async function runConsole(store, flags = [], env = {}) {
  const child = spawn(process.execPath, [CLI, "console", "--store", store, ...flags], {
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const exited = once(child, "exit");
  let said = "";
  child.stderr.on("data", (chunk) => {
    said += chunk;
  });
  const [link] = await Promise.race([once(createInterface(child.stdout), "line"), exited]);
  if (typeof link !== "string") throw new Error(`The console did not start: ${said}`);
  const stop = async () => {
    child.kill("SIGTERM");
    return (await exited)[0];
  };
  return { link, origin: new URL(link).origin, token: link.split("token=")[1], stop };
}
