import type { TreeNode } from "../supervisors/supervisor.ts";
import type { Depth } from "./cluster-desk.ts";
import type { WorkerStatus } from "./heartbeat.ts";
import type { Happening } from "./runner.ts";

const BUCKET_SECONDS = [0.01, 0.05, 0.25, 1, 2.5, 10, 30, 120, 600];

type Sample = [suffix: string, value: number];

const family = (name: string, type: string, help: string, samples: Sample[]): string =>
  [`# HELP onceover_${name} ${help}`, `# TYPE onceover_${name} ${type}`]
    .concat(samples.map(([suffix, value]) => `onceover_${name}${suffix} ${value}`))
    .join("\n");

/** Every label value here is one of our own words, so none needs escaping. */
const by = (label: string, counts: Record<string, number>): Sample[] =>
  Object.entries(counts).map(([value, count]) => [`{${label}="${value}"}`, count]);

const restartsIn = (tree: TreeNode[]): number =>
  tree.reduce((total, { restarts, children }) => total + restarts + restartsIn(children), 0);

/** What a worker has done since it started. */
export class Metrics {
  readonly ended: Record<string, number> = {};
  private readonly handedBack: Record<string, number> = {};
  private recovered = 0;
  private readonly spent = { modelCalls: 0, toolCalls: 0, inputTokens: 0, outputTokens: 0, cost: 0 };
  private readonly durations = { buckets: BUCKET_SECONDS.map(() => 0), count: 0, sum: 0 };

  count(happening: Happening): void {
    if (happening.what === "recovered") this.recovered++;
    if (happening.what === "handed-back")
      this.handedBack[happening.reason] = (this.handedBack[happening.reason] ?? 0) + 1;
    if (happening.what !== "ended") return;
    const { outcome, record, ms } = happening;
    this.ended[outcome.status] = (this.ended[outcome.status] ?? 0) + 1;
    // A mission that stopped at a plan or a doubt has been counted up to there.
    const before = record.plan === undefined && !record.queue?.inquiries ? undefined : record.usage;
    for (const name of Object.keys(this.spent) as (keyof typeof this.spent)[])
      this.spent[name] += Math.max(0, outcome.usage[name] - (before?.[name] ?? 0));
    this.durations.count++;
    this.durations.sum += ms / 1000;
    for (const [index, most] of BUCKET_SECONDS.entries()) if (ms / 1000 <= most) this.durations.buckets[index]++;
  }

  /** In the Prometheus text format. There is no `depth` while the store is away. */
  render(status: WorkerStatus, depth: Depth | undefined): string {
    const { spent, durations } = this;
    const { inDoubt = 0, ...waiting } = depth ?? {};
    const one = (name: string, type: string, help: string, value: number) => family(name, type, help, [["", value]]);
    const families = [
      family("missions_ended_total", "counter", "Missions that this worker ended.", by("status", this.ended)),
      family(
        "missions_handed_back_total",
        "counter",
        "Missions that it gave up unfinished.",
        by("reason", this.handedBack),
      ),
      one("missions_recovered_total", "counter", "Missions that it took over from a dead worker.", this.recovered),
      family("mission_duration_seconds", "histogram", "From taking a mission to ending it.", [
        ...BUCKET_SECONDS.map((most, index): Sample => [`_bucket{le="${most}"}`, durations.buckets[index]]),
        ['_bucket{le="+Inf"}', durations.count],
        ["_sum", durations.sum],
        ["_count", durations.count],
      ]),
      one("model_calls_total", "counter", "Model calls of the missions that it ended.", spent.modelCalls),
      one("tool_calls_total", "counter", "Tool calls of the missions that it ended.", spent.toolCalls),
      family(
        "tokens_total",
        "counter",
        "Tokens of the missions that it ended.",
        by("direction", { input: spent.inputTokens, output: spent.outputTokens }),
      ),
      one("cost_total", "counter", "Cost of the missions that it ended.", spent.cost),
      one("worker_active_missions", "gauge", "Missions that it is running.", status.active),
      one("worker_concurrency", "gauge", "The most missions that it runs at once.", status.concurrency),
      one("worker_resident_bytes", "gauge", "Its resident memory, without its sandboxes.", status.rssBytes),
      one("actor_restarts", "gauge", "Restarts of the actors now in its supervision tree.", restartsIn(status.tree)),
      one("store_up", "gauge", "Whether the store answered this scrape.", depth ? 1 : 0),
      family(
        "missions",
        "gauge",
        "Unfinished missions in the whole store.",
        depth ? by("state", { ...waiting, "in-doubt": inDoubt }) : [],
      ),
    ];
    return `${families.join("\n")}\n`;
  }
}
