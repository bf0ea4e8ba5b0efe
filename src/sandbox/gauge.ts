import { getHeapSpaceStatistics, getHeapStatistics } from "node:v8";
import { runInNewContext } from "node:vm";
import { exceed, exceedMemory } from "../lisp/machine.ts";
import type { ProgramLimits } from "../lisp/protocol.ts";
import type { Gauge } from "../lisp/scope.ts";
import { cpuLimitError, cpuNow } from "./cpu.ts";

const CHECK_EVERY_MS = 4;
/** A step too short to be checked is charged by the clock, but not for a pause of the whole process. */
const UNCHECKED_STEP_MS = 50;

const heapNow = (): number => getHeapStatistics().used_heap_size;

type Collector = (options?: { type: "minor" }) => void;

let collect: Collector | undefined;

function collector(): Collector {
  // Only a context made after `--expose-gc` was set has the function.
  collect ??= runInNewContext("gc") as Collector;
  return collect;
}

export function liveHeap(): number {
  collector()();
  return heapNow();
}

const WORTH_SWEEPING_BYTES = 2 ** 22;

/**
 * Collects young garbage, for when a program has just ended. That costs little now, while in the middle of the next
 * program it would copy all of that one's data.
 */
export function sweep(): void {
  const young = getHeapSpaceStatistics().filter(({ space_name }) => space_name.startsWith("new_"));
  if (young.reduce((sum, space) => sum + space.space_used_size, 0) > WORTH_SWEEPING_BYTES)
    collector()({ type: "minor" });
}

/**
 * Meters one scope. Programs share a heap, so one is charged the heap's growth during its own steps, and garbage is
 * collected before it is blamed.
 */
export class ScopeGauge implements Gauge {
  /** Of the current turn. */
  spentMs = 0;
  evicted = false;
  private heldBytes = 0;
  private began = 0;
  private checked = 0;
  /** Taken at a step's first check, since both readings cost more than most steps do. */
  private baseline: { cpu: number; heap: number; elapsed: number } | undefined;
  private readonly evicts: (stepMs: number) => boolean;

  /** `evicts` says whether the sandbox wants the running step gone, whatever its limits. */
  constructor(evicts: (stepMs: number) => boolean) {
    this.evicts = evicts;
  }

  begin(): void {
    this.began = this.checked = performance.now();
  }

  private stepMs(): number {
    const elapsed = performance.now() - this.began;
    if (!this.baseline) return Math.min(elapsed, UNCHECKED_STEP_MS);
    return Math.min(elapsed, this.baseline.elapsed + cpuNow() - this.baseline.cpu);
  }

  private grownBytes(): number {
    return this.baseline ? Math.max(0, heapNow() - this.baseline.heap) : 0;
  }

  check(limits: ProgramLimits): void {
    const now = performance.now();
    if (now - this.checked < CHECK_EVERY_MS) return;
    this.checked = now;
    this.baseline ??= { cpu: cpuNow(), heap: heapNow(), elapsed: this.stepMs() };
    const stepMs = this.stepMs();
    this.evicted = this.evicts(stepMs);
    if (this.evicted || this.spentMs + stepMs > limits.cpuMs) exceed("cpu-limit", cpuLimitError(limits).message);
    const allowed = limits.memoryMb * 2 ** 20;
    // The margin keeps a program that lives near its limit from collecting at every check.
    if (this.heldBytes + this.grownBytes() <= allowed * 1.25) return;
    this.baseline.heap = Math.min(this.baseline.heap, liveHeap());
    this.heldBytes = Math.min(this.heldBytes, this.baseline.heap);
    if (this.heldBytes + this.grownBytes() > allowed) exceedMemory();
  }

  /** What a failed turn made is garbage, so it is not held against the next. */
  end(failed: boolean): void {
    this.spentMs += this.stepMs();
    if (!failed) this.heldBytes += this.grownBytes();
    this.baseline = undefined;
  }
}
