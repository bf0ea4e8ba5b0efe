// What the API sends, and all that the web app knows of the server. No stored record is sent as it is: a view names
// each field that may leave, so one that is added to a record later stays private.

import type { Excerpt, Failure, MissionRow, Page, Sample, Slice } from "./views/common.ts";

export type * from "./views/common.ts";
export type * from "./views/decisions.ts";

export interface Status {
  store: string;
  workers: number;
  waiting: Record<"plans" | "stalled" | "doubts" | "contradictions" | "votes" | "skills", number>;
}

export interface InboxItem {
  id: string;
  title: string;
  mission?: string | undefined;
  tenant?: string | undefined;
  flag?: string | undefined;
  at: number;
}

export interface MissionList extends Page<MissionRow> {
  states: Record<string, number>;
  /** How many missions a search looked through, if it stopped before it had filled the page. */
  searched?: number | undefined;
  /** The batch whose rows were asked for. */
  batch?: BatchView | undefined;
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
  kind: "note" | "prompt" | "model" | "program" | "agent" | "read" | "write" | "call" | "vote" | "wait";
  depth: number;
  name: string;
  summary: string;
  marks: string[];
  /** On a write: each ending of a doubt, each release and each undo. */
  rulings?: { at: number; by: string; what: string }[] | undefined;
  /** The page that says more. */
  link?: { label: string; path: string } | undefined;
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
  undo?: { by: string; at: number } | undefined;
  /** The latest of those that a person sent. */
  signals: { name: string; by: string; at: number }[];
  wait?: { until?: number | undefined; signals?: string[] | undefined } | undefined;
  attempts: number;
  batch?: string | undefined;
  labels: string[];
  /** How many of its writes are in each state. */
  writes: Record<string, number>;
  notUndone: number;
  doubts: { id: string; tool: string }[];
  workingMs: number;
  stepCounts: Record<StepFilter, number>;
  steps: Slice<Step>;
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
  /** What missions are offered. */
  inForce?: { version: number; source: Excerpt } | undefined;
  /** Its latest source, unless that is in force. The evidence is then of this. */
  draft?: Excerpt | undefined;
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
  /** Only those that would be accepted. */
  commands: Partial<Record<"bench" | "promote" | "deprecate" | "rollback", string>>;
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
  tenant?: string | undefined;
  agent: string;
  state: string;
  pause?: string | undefined;
  total?: number | undefined;
  done: number;
  counts: Record<string, number>;
  cost: number;
  rowsPerSecond?: number | undefined;
  secondsLeft?: number | undefined;
}

export interface ClusterView {
  depth: Record<"queued" | "stranded" | "running" | "interrupted" | "waiting" | "planned" | "inDoubt", number>;
  stranded: { id: string; mission: string; obstacle: string }[];
  workers: WorkerView[];
  batches: BatchView[];
  schedules: {
    name: string;
    cron: string;
    timezone: string;
    agent: string;
    next: number;
    last?: { id: string; mission: string; at: number } | undefined;
  }[];
}

export const SPANS = { hour: [60, 1], day: [72, 20], week: [84, 120] } as const;

export interface ActivityView {
  minutesEach: number;
  periods: { at: number; outcomes: Record<string, number> }[];
}
