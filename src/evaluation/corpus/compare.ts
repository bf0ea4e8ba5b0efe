import type { Host } from "../../engine/host.ts";
import type { Usage } from "../../ledger/outcome.ts";
import { refuseUnknownOptions } from "../../tools/descriptor.ts";
import { Answers } from "./answers.ts";
import { CorpusError } from "./corpus-error.ts";
import type { CorpusFile } from "./files.ts";
import { inLanes, offlineHost } from "./offline.ts";
import type { Grade } from "./options.ts";
import { checkLeeway, type Leeway } from "./options.ts";
import { type Interval, mean, type Paired, paired, passInterval } from "./statistics.ts";
import { runTrial, type Trial } from "./trial.ts";
import { MOST_CANDIDATES, type VoteScore, voteScores } from "./votes.ts";

export interface CompareOptions extends Leeway {
  /** The alias under test. */
  model: string;
  /** Another alias, run as often on the same missions. Without one, the baseline is the recording itself. */
  baseline?: string | undefined;
  /** Of each mission. Defaults to `candidates`, or else 1. */
  runs?: number | undefined;
  /** Also scores votes of up to this many candidates, drawn from the same runs. */
  candidates?: number | undefined;
  /** The pass rate, from 0 to 1, below which the report is not `ok`. */
  minPass?: number | undefined;
  /** How many runs are in flight at once. */
  concurrency?: number | undefined;
  grade?: Grade | undefined;
}

/** How one alias did. `turns`, `tokens` and `cost` are the mean of a run. */
export interface Score {
  /** Absent for the recording. */
  model?: string | undefined;
  passed: number;
  failed: number;
  inconclusive: number;
  passRate: number;
  interval: Interval;
  turns: number;
  tokens: number;
  cost: number;
}

export interface CompareReport {
  ok: boolean;
  runs: number;
  minPass: number;
  score: Score;
  baseline: Score;
  paired: Paired;
  /** With `candidates`: how the model would do under a vote, for each `n` and quorum. */
  votes?: VoteScore[] | undefined;
  missions: { mission: string; file: string; passRate: number; baselineRate: number; trials: Trial[] }[];
  /** The missions that passed less often than under the baseline. */
  regressed: string[];
  /** The files of missions that asked no model, and so can tell nothing about one. */
  skipped: string[];
}

const DEFAULT_CONCURRENCY = 8;

const rateOf = (trials: readonly Trial[]): number => mean(trials.map(({ verdict }) => Number(verdict === "passed")));

function scoreOf(model: string | undefined, byMission: readonly Trial[][]): Score {
  const trials = byMission.flat();
  const count = (wanted: Trial["verdict"]): number => trials.filter(({ verdict }) => verdict === wanted).length;
  const each = (amount: (usage: Usage) => number): number => mean(trials.map(({ usage }) => amount(usage)));
  return {
    model,
    passed: count("passed"),
    failed: count("failed"),
    inconclusive: count("inconclusive"),
    passRate: count("passed") / trials.length,
    interval: passInterval(byMission.map(rateOf), byMission[0].length),
    turns: each(({ turns }) => turns),
    tokens: each(({ inputTokens, outputTokens }) => inputTokens + outputTokens),
    cost: each(({ cost }) => cost),
  };
}

function checkOptions(host: Host, options: CompareOptions): void {
  refuseUnknownOptions("A comparison", options, [
    "model",
    "baseline",
    "runs",
    "candidates",
    "minPass",
    "concurrency",
    "grade",
    "unordered",
    "generated",
  ]);
  checkLeeway(options);
  const unknown = [...(options.unordered ?? []), ...Object.keys(options.generated ?? {})].find(
    (name) => !host.grants.callables.has(name),
  );
  if (unknown !== undefined) throw new CorpusError(host.grants.refusal(unknown));
  const { model, baseline, candidates, runs = candidates ?? 1, concurrency = 1, minPass = 1 } = options;
  if (typeof model !== "string") throw new TypeError("A comparison needs a model: the alias to try.");
  if (candidates !== undefined && !(Number.isInteger(candidates) && candidates >= 2 && candidates <= MOST_CANDIDATES))
    throw new TypeError(`candidates must be a whole number from 2 to ${MOST_CANDIDATES}.`);
  if (![runs, concurrency].every((count) => Number.isInteger(count) && count >= 1))
    throw new TypeError("runs and concurrency must be whole numbers, at least 1.");
  if (runs < (candidates ?? 1))
    throw new TypeError(`A vote of ${candidates} candidates needs as many runs of each mission, and runs is ${runs}.`);
  if (!(typeof minPass === "number" && minPass >= 0 && minPass <= 1))
    throw new TypeError("minPass must be a number from 0 to 1.");
  for (const alias of [model, baseline ?? model]) {
    host.aliases.admit(alias);
    const found = host.aliases.resolve(alias);
    if ("error" in found) throw new CorpusError(found.error.message);
  }
}

/** `incumbent` runs the baseline alias, for a comparison of hosts that differ in their preludes. */
export async function compare(
  host: Host,
  corpus: readonly CorpusFile[],
  options: CompareOptions,
  incumbent = host,
): Promise<CompareReport> {
  checkOptions(host, options);
  const { model, baseline, candidates, grade } = options;
  const { runs = candidates ?? 1, minPass = 1, concurrency = DEFAULT_CONCURRENCY } = options;
  const asksModel = ({ recording }: CorpusFile): boolean => recording.turns.some((turn) => turn.model !== undefined);
  const files = corpus.filter(asksModel);
  if (files.length === 0)
    throw new CorpusError("No mission in this corpus asked a model, so there is nothing to compare.");

  const trialsOf = async (live: Host, alias: string): Promise<Trial[][]> => {
    const offline = offlineHost(live);
    const jobs = files.flatMap(({ recording }) =>
      Array(runs).fill({ recording, answers: Answers.of(recording, offline.grants, options) }),
    );
    const trials = await inLanes(jobs, concurrency, async ({ recording, answers }) =>
      runTrial(offline, recording, await answers, { model: alias, grade }),
    );
    return files.map((_, index) => trials.slice(index * runs, (index + 1) * runs));
  };
  const tried = await trialsOf(host, model);
  const before =
    baseline === undefined
      ? files.map(({ recording }): Trial[] => [{ verdict: "passed", programs: [], usage: recording.usage }])
      : await trialsOf(incumbent, baseline);

  const missions = files.map(({ file, recording: { mission } }, index) => ({
    mission,
    file,
    passRate: rateOf(tried[index]),
    baselineRate: rateOf(before[index]),
    trials: tried[index],
  }));
  const score = scoreOf(model, tried);
  return {
    ok: score.passRate >= minPass,
    runs,
    minPass,
    score,
    baseline: scoreOf(baseline, before),
    paired: paired(tried.map(rateOf), before.map(rateOf)),
    ...(candidates !== undefined && { votes: voteScores(tried, candidates) }),
    missions,
    regressed: missions.filter(({ passRate, baselineRate }) => passRate < baselineRate).map(({ mission }) => mission),
    skipped: corpus.filter((file) => !asksModel(file)).map(({ file }) => file),
  };
}
