import type { Excerpt, Failure, MissionRow, Sample, Slice } from "./common.ts";

export interface Call {
  tool: string;
  fields: { name: string; value: Excerpt }[];
}

export interface Money {
  /** A decimal, with all of its digits. */
  amount: string;
  currency?: string | undefined;
}

export interface Totals {
  sums: (Money & { tool: string; count: number; most: string })[];
  /** How many writes have no amount, and so are in no sum. */
  unpriced: number;
}

export interface Remark {
  tone: "bad" | "waits" | "quiet";
  text: Excerpt;
}

export interface Write extends Call {
  /** From 1. */
  number: number;
  state: string;
  /** Its id in the ledger, if it is in doubt or has been ruled on. */
  doubt?: string | undefined;
  summary?: Excerpt | undefined;
  money?: Money | undefined;
  undoable?: boolean | undefined;
  remarks: Remark[];
  /** The names of the fields that a reviewer can change. */
  editable: string[];
  /** Line 0 is a function from an earlier turn. */
  place: { program: number; line: number };
}

export interface Signature {
  by: string;
  at: number;
  note?: Excerpt | undefined;
  /** `approved`, `rejected` or `cancelled`. */
  what: string;
}

export interface ChangedRead extends Call {
  differences: Sample<{ path: string; before: Excerpt; after: Excerpt }>;
}

export interface PlanView {
  id: string;
  state: string;
  mission: MissionRow;
  createdAt: number;
  input: Excerpt;
  complete: boolean;
  error?: Failure | undefined;
  caution?: Excerpt | undefined;
  decision?: Signature | undefined;
  approvers: number;
  approvals: Signature[];
  /** Approvals from before a write was left out or edited. */
  superseded: Signature[];
  /** Decisions that came after it was settled, and changed nothing. */
  late: Signature[];
  retries: Signature[];
  /** Sent back with an approval, which is refused if someone has changed the plan since. */
  revision: number;
  expiresAt?: number | undefined;
  /** A model plays its mission, and can be told why it was rejected. */
  canBeTold: boolean;
  /** Why it will not be carried out unless someone acts. */
  stall?: { kind: string; message?: Excerpt | undefined; canWaive: boolean } | undefined;
  previous?: string | undefined;
  outcome?: string | undefined;
  next?: string | undefined;
  applyCommand: string;
  /** How many of its writes repeat another. */
  repeated: number;
  /** How many are held for a reason of their own, such as a quota. */
  cautioned: number;
  tools: Record<string, number>;
  /** Its writes by what has become of them. */
  states: { state: string; count: number; totals: Totals }[];
  /** The later rows that share an id with one that the request leaves out, and must be kept or left out too. */
  affected: number[];
  writes: Slice<Write>;
  /** `marks` has the number of writes that each line asks for. */
  programs: { source: Excerpt; marks: Record<number, number> }[];
  readsAfterWrite: Sample<Call>;
  changes?: { reads: Sample<ChangedRead>; added: Sample<Call>; removed: Sample<Call> } | undefined;
}

export interface DoubtView {
  id: string;
  state: string;
  contradicted: boolean;
  mission: MissionRow;
  call: Call;
  idempotencyKey: string;
  sentAt?: number | undefined;
  message?: Excerpt | undefined;
  result?: Excerpt | undefined;
  /** What its result must be, as a signature writes it. */
  returns?: Excerpt | undefined;
  /** The question is whether its undo happened. */
  isUndo: boolean;
  plan?: string | undefined;
  history: { at: number; by: string; what: string }[];
}

export interface Candidate {
  candidate: number;
  model?: string | undefined;
  state: string;
  programs: Excerpt[];
  error?: Failure | undefined;
}

export interface Round {
  quorum: number;
  size: number;
  winner?: number | undefined;
  by?: string | undefined;
  groups: {
    value?: Excerpt | undefined;
    /** Where its result is not that of another group. An empty path is the whole of it. */
    valueDiffersAt: Sample<string>;
    totals: Totals;
    /** The writes that not every group has, with the names of the fields that set them apart. */
    differing: Sample<Call & { number: number; marked: string[] }>;
    shared: Sample<Call>;
    /** Every write, when there are more than a few. */
    allWrites?: Excerpt | undefined;
    candidates: Candidate[];
  }[];
  abstained: Candidate[];
}

export interface VoteView {
  mission: MissionRow;
  /** Sent back with a pick, which is refused if the mission has gone on to other groups. */
  epoch: number;
  rounds: Round[];
}
