import { type ChildProcess, fork } from "node:child_process";
import type { Socket } from "node:net";
import { fileURLToPath } from "node:url";
import { packageFile, requirePackageFiles } from "../package-file.ts";
import type { Settings } from "./messages.ts";

const CHILD = "dist/child/child.js";

/** Throws now what would otherwise stop the first program, after a model had been paid for it. */
export const checkLaunchable = (): void => requirePackageFiles([CHILD, "dist/child/task.js", "dist/child/thread.js"]);

export const LEAST_HEAP_MB = 2048;

const start = (settings: Settings): ChildProcess =>
  fork(fileURLToPath(packageFile(CHILD)), [JSON.stringify(settings)], {
    execArgv: [],
    // Nothing of the host's environment: not its keys, and not NODE_OPTIONS, which would override the heap's limit.
    env: { TZ: "UTC" },
    stdio: ["ignore", "ignore", "pipe", "pipe", "ipc"],
  });

let early: ChildProcess | undefined;

/** Starts a usual sandbox now, for the next `launch` to take, so that a command's start and its sandbox's overlap. */
export function launchEarly(): void {
  early = start({ heapMb: LEAST_HEAP_MB, express: false }).on("error", () => {});
  for (const handle of [early, early.channel, ...early.stdio]) (handle as Socket | null | undefined)?.unref();
}

export function launch(settings: Settings): ChildProcess {
  const taken = early?.connected && !settings.express && settings.heapMb === LEAST_HEAP_MB ? early : undefined;
  if (!taken) early?.kill("SIGKILL");
  early = undefined;
  return taken ?? start(settings);
}
