import type { CompareReport, Score } from "../../evaluation/corpus/compare.ts";
import type { VoteScore } from "../../evaluation/corpus/votes.ts";
import { table } from "./terminal.ts";

export const percent = (rate: number): string => `${Number((100 * rate).toFixed(1))}%`;

const points = (rate: number): string => `${rate > 0 ? "+" : ""}${Number((100 * rate).toFixed(1))}`;

function scoreRow({ model, passed, failed, inconclusive, passRate, interval, turns, tokens, cost }: Score): string[] {
  const graded = [passed, failed, inconclusive, percent(passRate), interval.map(percent).join(" to ")];
  return [
    model ?? "(recording)",
    ...graded.map((cell) => (model ? cell : "")),
    turns.toFixed(1),
    Math.round(tokens),
    cost.toFixed(4),
  ].map(String);
}

function votesText(votes: readonly VoteScore[], held: number): string {
  const header = ["VOTE", "RIGHT", "WRONG WRITES", "FAILED", "ESCALATED", "INCONCLUSIVE", "CALLS", "TOKENS", "COST"];
  const rows = votes.map(({ n, quorum, right, wrongWrites, failed, escalated, inconclusive, spent }) => {
    const both = (name: keyof VoteScore["spent"]["all"], digits: number): string =>
      [spent.all, spent.quorum].map((mean) => mean[name].toFixed(digits)).join(" / ");
    const counts = [right, wrongWrites, failed, escalated, inconclusive].map(String);
    return [
      n === 1 ? "one run" : `${quorum} of ${n}`,
      ...counts,
      both("modelCalls", 1),
      both("tokens", 0),
      both("cost", 4),
    ];
  });
  const caption = `Votes among these runs, ${held} a row. Calls, tokens and cost are for one vote, with start "all" / "quorum".`;
  return `${caption}\n${table(header, rows)}`;
}

export function compareText(report: CompareReport): string {
  const { ok, runs, minPass, score, baseline, paired, votes, missions, skipped } = report;
  const header = [
    "MODEL",
    "PASSED",
    "FAILED",
    "INCONCLUSIVE",
    "RATE",
    "95% INTERVAL",
    "TURNS/RUN",
    "TOKENS/RUN",
    "COST/RUN",
  ];
  const regressed = missions
    .filter(({ passRate, baselineRate }) => passRate < baselineRate)
    .map(({ mission, passRate, baselineRate, trials }) => {
      const { verdict, why } = trials.find((trial) => trial.why) ?? trials[0];
      return `  ${mission}: ${percent(baselineRate)} → ${percent(passRate)}. One run ${verdict === "failed" ? verdict : "was inconclusive"}. ${why}`;
    });
  return [
    `missions: ${missions.length}, runs of each: ${runs}${skipped.length > 0 ? `, skipped for asking no model: ${skipped.length}` : ""}`,
    table(header, [score, baseline].map(scoreRow)),
    `Against the baseline: ${points(paired.difference)} points (95% interval ${paired.interval.map(points).join(" to ")}). ` +
      `Missions better: ${paired.better}, worse: ${paired.worse} (sign test p = ${Number(paired.pValue.toPrecision(2))}).`,
    ...(votes ? [votesText(votes, missions.length * runs)] : []),
    ...(regressed.length > 0 ? [`Regressed:\n${regressed.join("\n")}`] : []),
    `${ok ? "Passed" : "Failed"}: the pass rate of ${percent(score.passRate)} ${ok ? "meets" : "is below"} ${percent(minPass)}.`,
  ].join("\n\n");
}
