import type { DataMap } from "../data/data.ts";
import type { Packed } from "../data/pack.ts";
import type { LibrarySources } from "../lisp/preludes/library.ts";
import type { Answer, Step, Turn } from "../lisp/protocol.ts";
import type { Setting } from "../lisp/setting.ts";

/** The host and the sandbox's thread talk over this descriptor, without passing through the child's main thread. */
export const WIRE_FD = 3;

export interface Command {
  scope: number;
  /** Opens the scope first, with these inputs. */
  inputs?: Packed | DataMap;
  /** With `inputs`. Its library is named by id, and has been sent to this process before or beside it. */
  setting?: Setting<string> | undefined;
  library?: LibrarySources | undefined;
  turn?: Turn;
  answers?: readonly Answer[];
  /** A step run again to rebuild the scope. It is reported only if it goes wrong. */
  replayed?: true;
  /** Its scope has been moved, as a runaway behind it may have been, so its report is not to wait for the batch. */
  moved?: true;
  undo?: true;
  close?: true;
  /** Asks for the size of the live heap. It concerns no scope. */
  measure?: true;
}

export type Report =
  | { scope: number; step: Step }
  /** The express sandbox would not run it any longer, and has dropped the scope. */
  | { scope: number; evicted: true }
  | { scope: number; broken: string }
  | { scope: number; heapBytes: number };

/** From the child's main thread, which stays responsive while a program hogs the other. */
export type Alert = { busy: number } | { overrun: number };

/** To the child's main thread, which passes it on through shared memory. */
export type Interrupt = { interrupt: number };

export interface Settings {
  heapMb: number;
  /** Takes only short steps, so that small programs are served while the other sandboxes are hogged. */
  express: boolean;
}

/** The cells of the array in which the thread tells the watchdog what it is running. */
export const Activity = { serial: 0, scope: 1, budgetMs: 2, interrupted: 3 } as const;

export const OUT_OF_MEMORY_EXIT = 134;
