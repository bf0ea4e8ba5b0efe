import type { BatchProgress } from "../../cluster/batches/record.ts";
import { suggested } from "./suggested.ts";
import { tell } from "./terminal.ts";

const BAR_CELLS = 24;
/** Where stderr is a log, and lines cannot be redrawn. */
const LOG_EVERY_MS = 10_000;

const figure = (amount: number, digits = 0): string =>
  amount.toLocaleString("en-US", { maximumFractionDigits: digits });

const tallied = (counts: BatchProgress["counts"]): string[] =>
  Object.entries(counts).map(([status, count]) => `${figure(count)} ${status}`);

function duration(seconds: number): string {
  const whole = Math.ceil(seconds);
  if (whole < 60) return `${whole}s`;
  return whole < 3600
    ? `${Math.floor(whole / 60)}m ${whole % 60}s`
    : `${Math.floor(whole / 3600)}h ${Math.floor((whole % 3600) / 60)}m`;
}

function progressLine({ total, done, counts, usage, rowsPerSecond, secondsLeft }: BatchProgress): string {
  const filled = total ? Math.min(BAR_CELLS, Math.floor((BAR_CELLS * done) / total)) : 0;
  const { returned: _, ...others } = counts;
  const parts = [
    total ? `[${"#".repeat(filled).padEnd(BAR_CELLS, "-")}] ${figure(done)}/${figure(total)}` : `${figure(done)} rows`,
    `${figure(rowsPerSecond, 1)} rows/s`,
    `cost ${figure(usage.cost, 4)}`,
    secondsLeft !== undefined && `${duration(secondsLeft)} left`,
    tallied(others).join(", "),
  ];
  return parts.filter(Boolean).join("  ");
}

export function summaryText({
  name,
  state,
  pause,
  total,
  done,
  counts,
  skipped,
  usage,
  startedAt,
}: BatchProgress): string {
  const statuses = tallied(counts);
  if (total !== undefined && total > done) statuses.push(`${figure(total - done)} not started`);
  const lines = [
    `Batch ${name} ${state} after ${duration((Date.now() - startedAt) / 1000)}: ${statuses.join(", ") || "no rows"}.`,
    skipped > 0 && `${figure(skipped)} of them were finished by an earlier run, and skipped.`,
    `Model calls ${figure(usage.modelCalls)}, tokens ${figure(usage.inputTokens + usage.outputTokens)}, cost ${figure(usage.cost, 4)}${skipped > 0 ? ", earlier runs included" : ""}.`,
    counts.planned && `To review the plans: ${suggested("plans", "list", "--state", "pending")}`,
    pause?.message,
    state !== "finished" && "Run the same command again to go on.",
  ];
  return lines.filter(Boolean).join("\n");
}

/** One line on stderr that is redrawn in a terminal, and repeated now and then in a log. */
export class ProgressBar {
  private loggedAt = performance.now();

  show(progress: BatchProgress): void {
    const { stderr } = process;
    if (stderr.isTTY) stderr.write(`\r${progressLine(progress).slice(0, (stderr.columns || 80) - 1)}\x1b[K`);
    else if (performance.now() - this.loggedAt > LOG_EVERY_MS) {
      this.loggedAt = performance.now();
      tell(progressLine(progress));
    }
  }

  /** Prints a line that stays. */
  say(text: string): void {
    if (process.stderr.isTTY) process.stderr.write("\r\x1b[K");
    tell(text);
  }
}
