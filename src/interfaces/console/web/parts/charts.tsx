import type { ActivityView } from "../../views.ts";
import { compact, count, dateTime, percent, words } from "../format.ts";
import { type Tone, toneOf } from "./layout.tsx";

const STACKED: Tone[] = ["good", "waits", "quiet", "bad"];

type Counts = Record<string, number>;

export const sumOf = (counts: Counts): number => Object.values(counts).reduce((sum, one) => sum + one, 0);

export const described = (counts: Counts): string =>
  Object.entries(counts)
    .map(([state, number]) => `${count(number)} ${words(state)}`)
    .join(", ");

/** Counts as parts of `total`, along a row or up a column. */
export function Stack({ counts, total, look, title }: { counts: Counts; total: number; look: string; title?: string }) {
  const of = (tone: Tone): number =>
    sumOf(Object.fromEntries(Object.entries(counts).filter(([state]) => toneOf(state) === tone)));
  return (
    <span class={look} title={[title, described(counts) || "none"].filter(Boolean).join("\n")}>
      {STACKED.filter(of).map((tone) => (
        <span key={tone} class={tone} style={{ flexBasis: `${(of(tone) / total) * 100}%` }} />
      ))}
    </span>
  );
}

/** The least round, even number that is no smaller, so that half of it is whole too. */
function ceiling(most: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(1, most)));
  return [2, 4, 6, 8, 10].map((step) => step * unit).find((top) => top >= most) ?? most;
}

export function Throughput({ periods, minutesEach }: ActivityView) {
  const most = Math.max(...periods.map(({ outcomes }) => sumOf(outcomes)));
  const top = ceiling(most);
  const format: Intl.DateTimeFormatOptions =
    minutesEach > 60 ? { weekday: "short", hour: "numeric" } : { timeStyle: "short" };
  const ticks = [0, 1, 2, 3].map((quarter) => periods[(quarter * periods.length) / 4].at);
  return (
    <div class="chart" role="img" aria-label={`Outcomes in each ${minutesEach} minutes, at most ${count(most)}`}>
      <div class="y">
        {[top, top / 2, 0].map((value) => (
          <span key={value}>{compact(value)}</span>
        ))}
      </div>
      <div class="plot">
        {periods.map(({ at, outcomes }) => (
          <Stack key={at} look="column" counts={outcomes} total={top} title={dateTime(at)} />
        ))}
      </div>
      <div class="x">
        {ticks.map((at) => (
          <span key={at}>{new Date(at).toLocaleString(undefined, format)}</span>
        ))}
      </div>
    </div>
  );
}

export function Outcomes({ periods }: ActivityView) {
  const totals: Counts = {};
  for (const { outcomes } of periods)
    for (const state in outcomes) totals[state] = (totals[state] ?? 0) + outcomes[state];
  const all = sumOf(totals);
  if (all === 0) return <p class="empty">No mission ended in this time.</p>;
  return (
    <ul class="outcomes">
      {Object.entries(totals)
        .sort(([, a], [, b]) => b - a)
        .map(([state, number]) => (
          <li key={state}>
            <a href={`#/missions?state=${state}`}>{words(state)}</a>
            <Stack look="meter" counts={{ [state]: number }} total={all} />
            <span class="right">{count(number)}</span>
            <span class="right faint">{number / all < 0.005 ? "<1%" : percent(number / all)}</span>
          </li>
        ))}
    </ul>
  );
}
