import { Socket } from "node:net";
import { setFlagsFromString } from "node:v8";
import type { DataMap } from "../data/data.ts";
import { Library } from "../lisp/preludes/library.ts";
import type { Turn } from "../lisp/protocol.ts";
import { Scope } from "../lisp/scope.ts";
import { liveHeap, ScopeGauge, sweep } from "./gauge.ts";
import { Activity, type Command, type Report, type Settings, WIRE_FD } from "./messages.ts";
import { Wire } from "./wire.ts";

interface Resident {
  scope: Scope;
  gauge: ScopeGauge;
  turn?: Turn;
}

/** Set once everything is loaded. On the command line they would void Node's code cache, and slow every start. */
const V8_FLAGS = [
  "--expose-gc",
  "--enable-experimental-regexp_engine-on-excessive-backtracks",
  // The linear engine is a hundred times slower, and a plain search of a long text passes V8's own threshold of 50,000.
  "--regexp-backtracks-before-fallback=2000000",
];

/** A long batch reports as it goes, so that early answers do not wait for late ones. */
const REPORT_EVERY_MS = 2;

const EXPRESS_STEP_MS = 15;
const SWEEP_AFTER_MS = 2;

/** The sandbox's one Piscina task. It holds every scope placed here, and ends when the host hangs up. */
export default function serve({ activity, settings }: { activity: Int32Array; settings: Settings }): Promise<void> {
  for (const flag of V8_FLAGS) setFlagsFromString(flag);
  const residents = new Map<number, Resident>();
  const libraries = new Map<string | undefined, Library>();

  const evicts = (stepMs: number): boolean =>
    (settings.express && stepMs > EXPRESS_STEP_MS) ||
    Atomics.load(activity, Activity.interrupted) === activity[Activity.scope];

  /** The time spent on steps since the last look at the heap. */
  let workedMs = 0;

  function drop(id: number): void {
    const resident = residents.get(id);
    residents.delete(id);
    resident?.scope.close();
    workedMs += resident?.gauge.spentMs ?? 0;
    if (workedMs < SWEEP_AFTER_MS) return;
    workedMs = 0;
    setImmediate(sweep);
  }

  function step(resident: Resident, { scope: id, turn, answers, replayed }: Command): Report | undefined {
    const { scope, gauge } = resident;
    if (turn) [resident.turn, gauge.spentMs] = [turn, 0];
    activity[Activity.serial]++;
    activity[Activity.budgetMs] = Math.min(2 ** 30, (resident.turn?.limits.cpuMs ?? 0) - gauge.spentMs);
    Atomics.store(activity, Activity.scope, id);
    gauge.begin();
    const result = turn ? scope.start(turn) : scope.resume(answers ?? []);
    const error = result.verdict?.kind === "error" ? result.verdict.error : undefined;
    gauge.end(error !== undefined);
    Atomics.store(activity, Activity.scope, 0);
    if (gauge.evicted || (replayed && error) || (result.verdict && resident.turn?.last)) drop(id);
    if (gauge.evicted) return { scope: id, evicted: true };
    if (!replayed) return { scope: id, step: result };
    return error && { scope: id, broken: `A step that had succeeded failed when run again: ${error.message}` };
  }

  function perform(command: Command): Report | undefined {
    if (command.measure) return { scope: 0, heapBytes: liveHeap() };
    if (command.library) libraries.set(command.library.id, new Library(command.library));
    if (command.inputs) {
      const setting = command.setting && { ...command.setting, library: libraries.get(command.setting.library) };
      const gauge = new ScopeGauge(evicts);
      residents.set(command.scope, { scope: new Scope(command.inputs as DataMap, gauge, setting), gauge });
    }
    const resident = residents.get(command.scope);
    if (command.close) drop(command.scope);
    else if (command.undo) resident?.scope.rollBack();
    else if (resident) {
      try {
        return step(resident, command);
      } catch (error) {
        Atomics.store(activity, Activity.scope, 0);
        drop(command.scope);
        return { scope: command.scope, broken: String(error) };
      }
    }
    return undefined;
  }

  const socket = new Socket({ fd: WIRE_FD });
  const wire = new Wire<Report, Command>(socket, (commands) => {
    let reports: Report[] = [];
    let since = performance.now();
    for (const [index, command] of commands.entries()) {
      const report = perform(command);
      if (report) reports.push(report);
      const isDue = command.moved || index === commands.length - 1 || performance.now() - since >= REPORT_EVERY_MS;
      if (reports.length === 0 || !isDue) continue;
      wire.send(reports);
      reports = [];
      since = performance.now();
    }
  });
  wire.send([]);
  return new Promise((resolve) => socket.on("close", resolve).on("error", () => resolve()));
}
