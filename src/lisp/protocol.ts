import type { Data } from "../data/data.ts";
import type { Type } from "./signatures/type.ts";

// How a program talks to its host. It runs in steps: each step ends with the requests the program now waits on, or
// with its verdict. The same answers in the same order always give the same steps.

export interface Position {
  line: number;
  column: number;
}

export interface ProgramError extends Partial<Position> {
  reason: string;
  message: string;
}

export interface Question {
  kind: "tool" | "agent" | "llm-query" | "budget" | "discover" | "propose-skill" | "saga" | "wait";
  name: string;
  args: Data;
}

/** The keys and indexes that lead to a part of some data. */
export type Path = (string | number)[];

export interface CallRequest extends Question, Position {
  /** The branch and the count of its requests. It does not depend on the order in which other branches ran. */
  id: string;
  /** Set when the branch asking has been given a held write. */
  afterHeld?: true;
  /** Set when its arguments hold a function, as `{ $fn: source }`. */
  functions?: true;
  /** Where its arguments hold a reference to the result of a held write: see `lisp/values/references.ts`. */
  references?: Path[];
  /** Set for a step of a sequence that runs whole though it is read only in part: the form that stops reading it. */
  cutShortBy?: string;
  /** Set once a keyword has found a key by another spelling, which an earlier version would not replay. */
  respelled?: true;
  /** What the program has done wrong by now. It stops the request if that leads to a write, and is never stored. */
  slip?: ProgramError;
}

export interface CatchableError {
  reason: string;
  message: string;
  data?: Data;
  /** The held write whose result, still pending, is the `:result` of its data. */
  held?: number;
}

/** `held` numbers a write that was not sent. `halted` stops the asking branch, as looking at a held write does. */
export type Reply = { value: Data } | { error: CatchableError } | { held: number } | { halted: true };

/** What a type says that its values cannot show, by the names of its fields at any depth. */
export interface Declared {
  optional: string[];
  enums: [field: string, words: string[]][];
}

/** `at` becomes the clock of the branch that asked. `decimals` is the type of a value or data that holds any. */
export type Answer = { id: string; at: number; reply: Reply; decimals?: Type; declared?: Declared };

export interface ProgramLimits {
  cpuMs: number;
  memoryMb: number;
  sourceBytes: number;
  valueBytes: number;
}

/**
 * The edition of the language that new turns run in. A stored turn keeps its own, or has none, so that it replays as it
 * ran. From edition 2, broken JSON throws, requests are marked with `cutShortBy`, and `:decimal`, large ratios, quoted
 * literals, computed keys and `SimpleDateFormat` are as the docs say.
 */
export const EDITION = 3;

/** From this edition, a model's program is rehearsed, slips are refused, and a keyword finds a key's other spelling. */
export const CHECKED_EDITION = 3;

/** The reason for refusing a write that a check stopped. Its data is the turn's own reason and position. */
export const STOPPED = "stopped-by-check";

/** The reason for refusing a write that is marked with `cutShortBy`. It ends the turn: no `catch` sees it. */
export const EAGER_WRITE = "eager-write";

export interface Turn {
  source: string;
  edition?: number | undefined;
  /** The clock when the turn starts. */
  at: number;
  /** All of the turn's randomness derives from this. */
  seed: string;
  limits: ProgramLimits;
  /** Whether a last value that was not passed to `return` is wanted as data, as a short preview, or as both. */
  wants: "data" | "preview" | "both";
  /** No turn follows, so a program that cannot reach the gate needs no way to suspend. */
  last?: boolean;
}

export type Ending =
  /** With `pending`, the value holds `{ $pending: n }` wherever held write n stood. */
  | { kind: "value" | "return"; value: Data; preview?: string; pending?: true }
  | { kind: "fail"; value: Data; error: ProgramError }
  | { kind: "error"; error: ProgramError }
  | { kind: "halted" };

/** What a source says outright, for signatures to judge. `{ $pending: -1 }` stands for what it does not say. */
export type Claim =
  | { tool: string; args: Data }
  | { returns: Data }
  /** It reads a key that an input lacks. */
  | { slip: string }
  /** It reads this part of the tool's result, where null is any item, and compares it with these literals or does sums with it. */
  | {
      tool: string;
      path: (string | null)[];
      equals: { kind: "keyword" | "number" | "string"; text: string }[];
      isOperand?: true;
    };

/** A part of a held write's result. */
export type Field = { write: number; path: Path };

export type Verdict = Ending & {
  /** Set if making its held writes would have changed none of the turn's steps, provided their results have these. */
  assumes?: Field[];
  /** Where its value holds a reference to the result of a held write. */
  references?: Path[];
  /** Of a program that was given a held write, and whose run leaves them in doubt. */
  claims?: (Claim & Position)[];
  output?: string;
  /** A preview of each name that the turn defined. */
  defined?: [name: string, preview: string][];
};

export interface Step {
  requests?: CallRequest[];
  verdict?: Verdict;
  /** In a turn's first step: every tool that its source names, so that a bad name fails before any call is made. */
  tools?: ({ name: string } & Position)[];
}
