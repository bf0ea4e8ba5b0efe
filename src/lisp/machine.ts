import type { DataMap } from "../data/data.ts";
import { EDITION, type Field } from "./protocol.ts";

/** What a turn in progress offers to the code it runs. */
export interface Running {
  readonly memoryBytes: number;
  /** See `EDITION`. */
  readonly edition: number;
  /** Whether a call of an unknown function, such as an argument, can reach the gate in the turn's scope. */
  readonly losesGate: boolean;
  /** A function that was pure has been defined again to reach the gate, so its older callers only seem pure. */
  misjudged?: boolean;
  /** Throws when the turn is past its time or its memory. */
  checkLimits(): void;
  print(text: string): void;
  /** Notes an endless lazy sequence whose callback might call a tool. See library/unread.ts. */
  suspect?(sequence: object): void;
  /** The turn has taken this field of a held write's result, and goes on as if the result has it. */
  assume?(field: Field): void;
  /** From here, the turn may go otherwise than it would have if its held writes had been made. */
  departs?(): void;
  /** The program's own definitions, for discovery: all of them, or one with its source. */
  definitions?(only?: string): DataMap[];
  /** Registers how to undo a mutation if the turn fails. Only the first call for a `target` counts, and gives true. */
  onRollback(target: object, undo: () => void): boolean;
}

/** Ends a turn or a branch. No `catch` in a program sees it. */
export class Halt {
  readonly kind: "return" | "fail" | "limit" | "pending" | "refused";
  readonly detail: unknown;
  readonly at = machine.at;
  constructor(kind: Halt["kind"], detail?: unknown) {
    this.kind = kind;
    this.detail = detail;
  }
}

export function exceed(reason: string, message: string): never {
  throw new Halt("limit", { reason, message });
}

const idle: Running = {
  memoryBytes: 2 ** 28,
  edition: EDITION,
  losesGate: false,
  checkLimits() {},
  print() {},
  onRollback: () => false,
};
const FUEL_BETWEEN_CHECKS = 100_000;

/** The registers of whichever program is running. One runs at a time, so compiled code reads them directly. */
export const machine = {
  fuel: FUEL_BETWEEN_CHECKS,
  /** Where in the source the latest call was made. */
  at: 0,
  /** Whether the turn has been given a pending value, so that arguments must be checked for one. */
  holding: false,
  running: idle,
  /** Of the running turn. It is read so often that it is kept here. */
  memoryBytes: idle.memoryBytes,
};

export function enter(running: Running = idle): void {
  machine.running = running;
  machine.memoryBytes = running.memoryBytes;
}

export function refuel(): void {
  machine.fuel = FUEL_BETWEEN_CHECKS;
  machine.running.checkLimits();
}

/** Every loop whose length a program controls must spend: one unit for each item or so. */
export function spend(units: number): void {
  machine.fuel -= units < FUEL_BETWEEN_CHECKS ? units | 0 : FUEL_BETWEEN_CHECKS + 1;
  if (machine.fuel < 0) refuel();
}

export function exceedMemory(): never {
  const megabytes = machine.running.memoryBytes / 2 ** 20;
  return exceed("memory-limit", `The program needs more than its memoryMb limit of ${megabytes} MB.`);
}

/** Call before building one value of about `bytes`, or while it grows, with `added` as the growth since last time. */
export function allocate(bytes: number, added = bytes): void {
  if (bytes > machine.memoryBytes) exceedMemory();
  spend(added / 32);
}
