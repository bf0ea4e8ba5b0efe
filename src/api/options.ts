import type { ScheduleSpec } from "../cluster/schedules/schedule.ts";
import { toData } from "../data/convert.ts";
import type { MissionRequest } from "../engine/admission.ts";
import type { PlanPolicy } from "../engine/host.ts";
import type { Limits } from "../engine/limits.ts";
import type { ProgressListener } from "../engine/progress.ts";
import { type CandidateOptions, voteSettings } from "../engine/voting/settings.ts";
import type { CorpusOptions } from "../evaluation/corpus/options.ts";
import type { RequestBody } from "../ledger/entries.ts";
import { checkedLabels, type Labels } from "../ledger/labels.ts";
import { newMissionId } from "../ledger/missions.ts";
import type { ModelSpec } from "../models/spec.ts";
import type { Agent } from "../tools/agent.ts";
import type { Credentials } from "../tools/credentials.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import type { PreludeSpec } from "../tools/preludes/prelude.ts";
import type { Registered } from "../tools/register.ts";
import type { Tool } from "../tools/tool.ts";
import type { AiSdkTool } from "../tools/upstreams/ai-sdk.ts";
import type { UpstreamOptions } from "../tools/upstreams/options.ts";

export interface RuntimeOptions<Agents extends Record<string, Agent> = Record<string, Agent>> {
  tools?: Record<string, Tool | AiSdkTool>;
  /** Tools that the store knows, and that were removed or are another service's, and not renamed. */
  retired?: string[];
  /** How long workers keep what has ended, such as `"30d"`. For ever, unless given. */
  retain?: string | undefined;
  /** Asked before each call of a tool, which is given the answer as `credentials`. It is never stored. */
  credentials?: Credentials;
  agents?: Agents;
  /** MCP servers and OpenAPI services, whose tools are named after them: `fs.read_text_file`. */
  upstreams?: Record<string, UpstreamOptions>;
  /** Files of PTC-Lisp functions that programs can call. */
  preludes?: PreludeSpec[];
  /** The folder that promoted skills are written to and loaded from. */
  skills?: string;
  corpus?: CorpusOptions;
  models?: Record<string, ModelSpec>;
  defaultModel?: string;
  /** A folder, a Redis or PostgreSQL URL, or `":memory:"`. */
  store?: string;
  limits?: Partial<Limits>;
  /** Asked in order about each new plan of a live run. The name is recorded as who decided. */
  policies?: Record<string, PlanPolicy>;
  /** Workers start one mission for each tick. */
  schedules?: Record<string, ScheduleSpec>;
  /** The most sandbox processes for ordinary work. They start as they are needed. */
  sandboxes?: number;
}

export const RUNTIME_OPTIONS = [
  "tools",
  "retired",
  "retain",
  "credentials",
  "agents",
  "upstreams",
  "preludes",
  "skills",
  "corpus",
  "models",
  "defaultModel",
  "store",
  "limits",
  "policies",
  "schedules",
  "sandboxes",
];

export interface RunOptions {
  /** Running the same id again gives its outcome, or resumes it, and repeats none of its writes. */
  mission?: string | undefined;
  model?: string | undefined;
  dryRun?: boolean | undefined;
  /** How many programs are written and vote on what is done. */
  candidates?: number | CandidateOptions | undefined;
  limits?: Partial<Limits> | undefined;
  /** A mission that failed goes on from what it had spent, not from its full limits. `withRetry` sets this. */
  sharedBudget?: boolean | undefined;
  signal?: AbortSignal | undefined;
  /** Scopes mission ids, keys and plans. */
  tenant?: string | undefined;
  /** Stored with the mission, hidden from the model, and given to every tool hook. It is no place for a token. */
  context?: Registered<"context", unknown> | undefined;
  /** What the mission is found and erased by. They are fixed when it is first stored. */
  labels?: Labels | undefined;
  /** Told of each step as it happens. What it throws is dropped. */
  onProgress?: ProgressListener | undefined;
}

export interface EvalOptions extends RunOptions {
  /** The program's `data/` inputs. */
  data?: Record<string, unknown> | undefined;
}

export const RUN_OPTIONS = [
  "mission",
  "model",
  "dryRun",
  "candidates",
  "limits",
  "sharedBudget",
  "signal",
  "tenant",
  "context",
  "labels",
  "onProgress",
];
export const EVAL_OPTIONS = [...RUN_OPTIONS, "data"];

export const runOptionsBut = (...names: string[]): string[] => RUN_OPTIONS.filter((name) => !names.includes(name));

export const stated = <T extends object>(options: T | undefined): Partial<T> =>
  Object.fromEntries(Object.entries(options ?? {}).filter(([, value]) => value !== undefined)) as Partial<T>;

/** One run's options over its session's or chat's. What it leaves undefined, `dryRun` above all, is not lifted. */
export function overriding(standing: RunOptions, given: RunOptions): RunOptions {
  refuseUnknownOptions("A run of a session or a chat", stated(given), runOptionsBut("mission", "tenant"));
  const limits = given.limits ? { ...standing.limits, ...stated(given.limits) } : standing.limits;
  return { ...standing, ...stated(given), limits, labels: { ...standing.labels, ...given.labels } };
}

const MAX_NAME_LENGTH = 500;

export function checkName(what: string, name: unknown): void {
  if (name === undefined || (typeof name === "string" && name !== "" && name.length <= MAX_NAME_LENGTH)) return;
  throw new TypeError(`${what} must be a string of 1 to ${MAX_NAME_LENGTH} characters.`);
}

export function requestFor(job: RequestBody, options: RunOptions, known: readonly string[]): MissionRequest {
  refuseUnknownOptions("A run", options, known);
  const { mission = newMissionId(), tenant, model, dryRun, limits, sharedBudget } = options;
  checkName("mission", mission);
  checkName("tenant", tenant);
  const context = options.context === undefined ? undefined : toData(options.context);
  const labels = checkedLabels(options.labels);
  const stored = {
    ...(model !== undefined && { model }),
    ...(dryRun && { dryRun: true }),
    ...(limits && { limits }),
    ...(sharedBudget && { sharedBudget: true }),
  };
  const candidates = voteSettings(options.candidates);
  if (!candidates) return { mission, tenant, context, labels, job, options: stored };
  if ("history" in job) throw new TypeError("A session's programs cannot have candidates.");
  const compare = typeof options.candidates === "object" ? options.candidates.compare : undefined;
  return { mission, tenant, context, labels, job, options: { ...stored, candidates }, compare };
}
