import { join } from "node:path";
import { Piscina } from "piscina";
import { cpuNow } from "./cpu.ts";
import { Activity, type Alert, type Interrupt, OUT_OF_MEMORY_EXIT, type Settings } from "./messages.ts";

// The main thread of a sandbox process. Programs run on the Piscina thread, which leaves this one free to watch them
// and to notice when the host is gone.

const TICK_MS = 25;
const BUSY_AFTER_TICKS = 2;
/** A program normally stops itself at its limit. This much later, it is stuck where it spends no fuel. */
const GRACE_MS = 1000;
/** Long enough for a small program to load a library that it needs. */
const EXPRESS_STUCK_MS = 300;

const settings: Settings = JSON.parse(process.argv[2]);
const activity = new Int32Array(new SharedArrayBuffer(16));

// First, since the thread takes longer to start than all the rest.
const pool = new Piscina({
  filename: join(import.meta.dirname, "task.js"),
  minThreads: 1,
  maxThreads: 1,
  atomics: "disabled",
  recordTiming: false,
  resourceLimits: { maxOldGenerationSizeMb: settings.heapMb, maxYoungGenerationSizeMb: 96, stackSizeMb: 32 },
});

/** `process.exit` would wait for a thread that may never yield. */
const die = (signal: NodeJS.Signals): void => void process.kill(process.pid, signal);
const alert = (message: Alert, then?: () => void): void =>
  void process.send?.(message, undefined, undefined, () => then?.());

process.on("disconnect", () => die("SIGKILL"));
if (!process.connected) die("SIGKILL");
// A terminal or a service manager signals the whole process group. The host decides when its sandboxes end.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});

process.on("message", ({ interrupt }: Interrupt) => Atomics.store(activity, Activity.interrupted, interrupt));

let watched = { serial: -1, ticks: 0, cpu: 0 };
setInterval(() => {
  const scope = Atomics.load(activity, Activity.scope);
  if (scope === 0) return;
  const serial = activity[Activity.serial];
  if (serial !== watched.serial) watched = { serial, ticks: 0, cpu: cpuNow() };
  else if (++watched.ticks === BUSY_AFTER_TICKS) alert({ busy: scope });
  const allowed = settings.express ? EXPRESS_STUCK_MS : activity[Activity.budgetMs] + GRACE_MS;
  if (watched.ticks * TICK_MS > allowed && cpuNow() - watched.cpu > allowed)
    alert({ overrun: scope }, () => die("SIGKILL"));
}, TICK_MS);

pool.run({ activity, settings }).then(
  () => die("SIGKILL"),
  (error) => {
    console.error(error);
    process.exit(error?.code === "ERR_WORKER_OUT_OF_MEMORY" ? OUT_OF_MEMORY_EXIT : 1);
  },
);
