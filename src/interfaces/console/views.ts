// What the API sends, and all that the web app knows of the server. No stored record is sent as it is: a view names
// each field that may leave, so one that is added to a record later stays private.

/** Text with its secrets hidden. Data is sent as its JSON text, which keeps every digit of a 64-bit id. */
export interface Excerpt {
  text: string;
  /** Present when `text` is only the start: how long it all is, and the API path that gives it all. */
  whole?: { length: number; path: string };
}

/** Pass `next` as `after` for the following page. */
export interface Page<Item> {
  items: Item[];
  next?: string | undefined;
}

/** Pass `from` for another part of the `total`. */
export interface Slice<Item> {
  items: Item[];
  from: number;
  size: number;
  total: number;
}

export interface Status {
  store: string;
  workers: number;
  waiting: Record<"plans" | "doubts" | "contradictions" | "votes" | "skills", number>;
}

export interface InboxItem {
  id: string;
  title: string;
  mission?: string | undefined;
  tenant?: string | undefined;
  flag?: string | undefined;
  at: number;
}

export interface Spending {
  turns: number;
  toolCalls: number;
  modelCalls: number;
  inputTokens: number;
  outputTokens: number;
  cost: number;
}

export interface MissionRow {
  id: string;
  mission: string;
  tenant?: string | undefined;
  subject: string;
  state: string;
  reason?: string | undefined;
  /** Workers take it on by themselves once nothing stands in its way. */
  submitted: boolean;
  pruned: boolean;
  createdAt: number;
  updatedAt: number;
  usage?: Spending | undefined;
}

export interface MissionList extends Page<MissionRow> {
  states: Record<string, number>;
  /** How many missions a search looked through, if it stopped before it had filled the page. */
  searched?: number | undefined;
}

export interface Failure {
  reason: string;
  message: Excerpt;
}

export interface Part {
  title: string;
  format: "value" | "program" | "text";
  content: Excerpt;
  errorLine?: number | undefined;
}

export interface Step {
  /** The position of its entry in the journal. */
  id: number;
  kind: "note" | "prompt" | "model" | "program" | "agent" | "read" | "write" | "call" | "vote";
  depth: number;
  name: string;
  summary: string;
  marks: ("held" | "replayed" | "cached" | "recalled" | "failed")[];
  /** A later run of the same attempt took it back. */
  superseded: boolean;
  /** In working time, from which long waits are left out. */
  bar?: { start: number; ms: number } | undefined;
  tokens?: number | undefined;
  cost?: number | undefined;
  parts: Part[];
}

export const STEP_FILTERS = ["all", "model", "reads", "writes", "failed"] as const;
export type StepFilter = (typeof STEP_FILTERS)[number];

export interface MissionView extends MissionRow {
  /** Absent once it is pruned, and until a host has said which of its fields are secret. */
  input?: Excerpt | undefined;
  value?: Excerpt | undefined;
  error?: Failure | undefined;
  obstacle?: string | undefined;
  cancellation?: { by: string; at: number } | undefined;
  plan?: string | undefined;
  doubts: { id: string; tool: string }[];
  hasVotes: boolean;
  workingMs: number;
  stepCounts: Record<StepFilter, number>;
  steps: Slice<Step>;
}

export interface Call {
  tool: string;
  fields: { name: string; value: Excerpt }[];
}

export interface Write extends Call {
  /** From 1. */
  number: number;
  /** What it is identical to. */
  repeats?: string | undefined;
  /** Line 0 is a function from an earlier turn. */
  place: { program: number; line: number };
}

/** The first few of a list, and how long all of it is. */
export interface Sample<Item> {
  items: Item[];
  total: number;
}

export interface ToolTotal {
  tool: string;
  count: number;
  amounts: { name: string; sum: string; least: string; most: string }[];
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
  decision?: { by: string; at: number; note?: Excerpt | undefined; resume: boolean } | undefined;
  outcome?: string | undefined;
  next?: string | undefined;
  applyCommand: string;
  /** How many of its writes repeat another. */
  repeated: number;
  totals: ToolTotal[];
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
    writes: Sample<Call>;
    /** Every write, when `writes` has only the first few. */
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

export interface Showing {
  passRate: number;
  interval: [number, number];
  tokens: number;
  cost: number;
}

export interface SkillView {
  id: string;
  name: string;
  tenant?: string | undefined;
  state: string;
  source: Excerpt;
  missions: number;
  origins: { id: string; mission: string; name: string; proposed: boolean }[];
  evidence?:
    | {
        at: number;
        outdated: boolean;
        recordings: number;
        exercised: number;
        diverged: Sample<string>;
        model?: { alias: string; runs: number; with: Showing; without: Showing } | undefined;
        objections: string[];
      }
    | undefined;
  releases: { version: number; by: string; at: number; state: string }[];
  commands: { bench: string; promote: string };
}

export interface SupervisionNode {
  name: string;
  alive: boolean;
  restarts: number;
  children: SupervisionNode[];
}

export interface WorkerView {
  id: string;
  host: string;
  pid: number;
  state: string;
  startedAt: number;
  seenAt: number;
  active: number;
  concurrency: number;
  ended: number;
  rssBytes: number;
  tree: SupervisionNode[];
}

export interface BatchView {
  id: string;
  name: string;
  agent: string;
  state: string;
  pause?: string | undefined;
  total?: number | undefined;
  done: number;
  counts: Record<string, number>;
  cost: number;
  rowsPerSecond: number;
  secondsLeft?: number | undefined;
}

export interface ClusterView {
  depth: Record<"queued" | "stranded" | "running" | "interrupted" | "waiting" | "planned" | "inDoubt", number>;
  stranded: { id: string; mission: string; obstacle: string }[];
  workers: WorkerView[];
  batches: BatchView[];
}

export const SPANS = { hour: [60, 1], day: [72, 20], week: [84, 120] } as const;

export interface ActivityView {
  minutesEach: number;
  periods: { at: number; outcomes: Record<string, number> }[];
}
