import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { TickState } from "../ledger/events.ts";
import type { Outcome, Usage } from "../ledger/outcome.ts";
import type { ToolRun } from "../ledger/writes/watch.ts";
import type { TreeNode } from "../supervisors/supervisor.ts";
import type { Depth } from "./cluster-api.ts";
import type { WorkerStatus } from "./heartbeat.ts";
import type { Oldest } from "./oldest.ts";
import type { Happening } from "./runner.ts";

const BUCKET_SECONDS = [0.01, 0.05, 0.25, 1, 2.5, 10, 30, 120, 600];

/** An upstream can have thousands of tools, and change them while a worker runs. */
const MOST_NAMES = 200;
const OTHER = "(other)";

/** Gives the first names that it is asked for as they are, and one label for all the rest. */
function boundedLabel(): (name: string) => string {
  const names = new Set<string>();
  return (name) => (names.has(name) || (names.size < MOST_NAMES && names.add(name)) ? name : OTHER);
}

const restartsIn = (tree: TreeNode[]): number =>
  tree.reduce((total, { restarts, children }) => total + restarts + restartsIn(children), 0);

/** What a worker has done since it started. Each worker has a registry of its own, apart from its application's. */
export class Metrics {
  /** By status, for its heartbeat. */
  readonly ended: Record<string, number> = {};
  private readonly agentLabel = boundedLabel();
  private readonly toolLabel = boundedLabel();
  private readonly registry = new Registry();
  private readonly counters = {
    ended: new Counter(this.metric("missions_ended_total", "Missions that this worker ended.", "agent", "status")),
    handedBack: new Counter(
      this.metric("missions_handed_back_total", "Missions that it gave up unfinished.", "reason"),
    ),
    recovered: new Counter(this.metric("missions_recovered_total", "Missions that it took over from a dead worker.")),
    waits: new Counter(
      this.metric("missions_suspended_total", "Times that a mission it ran stopped to wait.", "agent"),
    ),
    undos: new Counter(
      this.metric("undos_total", "Writes of the missions that it ended that were to be undone.", "result"),
    ),
    ticks: new Counter(this.metric("schedule_ticks_total", "Ticks that it dealt with.", "schedule", "state")),
    modelCalls: new Counter(this.metric("model_calls_total", "Model calls of the missions that it ended.", "agent")),
    toolCalls: new Counter(this.metric("tool_calls_total", "Tool calls of the missions that it ended.", "agent")),
    tokens: new Counter(this.metric("tokens_total", "Tokens of the missions that it ended.", "agent", "direction")),
    cost: new Counter(this.metric("cost_total", "Cost of the missions that it ended.", "agent")),
    toolRuns: new Counter(this.metric("tool_runs_total", "Calls that reached a tool.", "tool", "effect", "result")),
  };
  private readonly toolDuration = new Histogram({
    ...this.metric("tool_duration_seconds", "From calling a tool to its answer or its timeout.", "tool"),
    buckets: BUCKET_SECONDS,
  });
  private readonly duration = new Histogram({
    ...this.metric("mission_duration_seconds", "From taking a mission to ending it.", "agent"),
    buckets: BUCKET_SECONDS,
  });
  private readonly lateness = new Histogram({
    ...this.metric("wake_delay_seconds", "From the time that a mission waited for to taking it."),
    buckets: BUCKET_SECONDS,
  });
  private readonly gauges = {
    active: new Gauge(this.metric("worker_active_missions", "Missions that it is running.")),
    concurrency: new Gauge(this.metric("worker_concurrency", "The most missions that it runs at once.")),
    resident: new Gauge(this.metric("worker_resident_bytes", "Its resident memory, without its sandboxes.")),
    restarts: new Gauge(this.metric("actor_restarts", "Restarts of the actors now in its supervision tree.")),
    storeUp: new Gauge(this.metric("store_up", "Whether the store answered this scrape.")),
    missions: new Gauge(this.metric("missions", "Unfinished missions in the whole store.", "state")),
    oldestPlan: new Gauge(this.metric("oldest_plan_age_seconds", "Age of the store's oldest pending plan, or 0.")),
    oldestDoubt: new Gauge(this.metric("oldest_doubt_age_seconds", "Age of the store's oldest doubt, or 0.")),
  };

  constructor() {
    // Prometheus sees no increase in a series that first appears at 1, so an alert would miss the first of these.
    this.counters.undos.inc({ result: "standing" }, 0);
  }

  readonly countRun = ({ tool: name, effect, result, ms }: ToolRun): void => {
    const tool = this.toolLabel(name);
    this.counters.toolRuns.inc({ tool, effect, result });
    this.toolDuration.observe({ tool }, ms / 1000);
  };

  count(happening: Happening): void {
    const { counters } = this;
    if (happening.what === "recovered") counters.recovered.inc();
    if (happening.what === "handed-back") counters.handedBack.inc({ reason: happening.reason });
    if (happening.what === "woken") this.lateness.observe(happening.lateMs / 1000);
    if (happening.what !== "ended") return;
    const { outcome, record, ms } = happening;
    const agent = this.agentLabel(record.subject);
    if (outcome.status === "waiting") counters.waits.inc({ agent });
    else this.countEnding(agent, outcome);
    // A mission that stopped at a plan, a doubt or a wait, or is being undone, has been counted up to there.
    const before =
      record.plan === undefined && !record.queue?.inquiries && !record.queue?.hasWaited && !record.undo
        ? undefined
        : record.usage;
    const spent = (name: keyof Usage): number => Math.max(0, (outcome.usage[name] ?? 0) - (before?.[name] ?? 0));
    for (const name of ["modelCalls", "toolCalls", "cost"] as const) counters[name].inc({ agent }, spent(name));
    counters.tokens.inc({ agent, direction: "input" }, spent("inputTokens"));
    counters.tokens.inc({ agent, direction: "output" }, spent("outputTokens"));
    this.duration.observe({ agent }, ms / 1000);
  }

  tick(schedule: string, state: TickState): void {
    this.counters.ticks.inc({ schedule, state });
  }

  private countEnding(agent: string, { status, effects }: Outcome): void {
    this.ended[status] = (this.ended[status] ?? 0) + 1;
    this.counters.ended.inc({ agent, status });
    // Those that go on are counted when they end for good.
    if (status === "planned" || status === "in-doubt") return;
    for (const { state, notUndone } of effects)
      if (state === "undone" || notUndone) this.counters.undos.inc({ result: notUndone ? "standing" : "undone" });
  }

  /** In the Prometheus text format. There is no `depth` or `oldest` while the store is away. */
  render(status: WorkerStatus, depth: Depth | undefined, oldest: Oldest | undefined): Promise<string> {
    const { gauges } = this;
    gauges.active.set(status.active);
    gauges.concurrency.set(status.concurrency);
    gauges.resident.set(status.rssBytes);
    gauges.restarts.set(restartsIn(status.tree));
    gauges.storeUp.set(depth ? 1 : 0);
    gauges.missions.reset();
    for (const [state, count] of Object.entries(depth ?? {}))
      gauges.missions.set({ state: state === "inDoubt" ? "in-doubt" : state }, count);
    // A 0 would say that nothing waits, and end an alert.
    for (const [gauge, age] of [
      [gauges.oldestPlan, oldest?.plan],
      [gauges.oldestDoubt, oldest?.doubt],
    ] as const) {
      if (age === undefined) gauge.remove();
      else gauge.set(age);
    }
    return this.registry.metrics();
  }

  private metric(name: string, help: string, ...labelNames: string[]) {
    return { name: `onceover_${name}`, help, labelNames, registers: [this.registry] };
  }
}
