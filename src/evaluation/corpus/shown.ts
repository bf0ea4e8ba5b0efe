import { isRedactionOf } from "../../data/redact.ts";
import type { VerdictEntry } from "../../ledger/entries.ts";

// What a turn showed its model. The next program was written from that, and often holds its figures as literals, so a
// replay in which a turn shows something else proves nothing by running the next one.

/** The rest of a failed turn's feedback is its error, which is compared by its reason. */
const AN_ERROR = /(?:^|\n)Error \([\w-]+\)(?: at line \d+, column \d+)?: [\s\S]*$/;
/** A function shows nothing of what it computes, and a skill that stands in for one defines other names. */
const A_FUNCTION = /^(?:\S+ =|Value:) #(?:function|')/;

export function shownIn({ feedback, failed }: VerdictEntry): string[] | undefined {
  if (feedback === undefined) return undefined;
  // The last line counts the turns that are left.
  const lines = failed ? feedback.replace(AN_ERROR, "").split("\n") : feedback.split("\n").slice(0, -1);
  if (failed && lines[0] !== "Printed:") return undefined;
  return lines.filter((line) => !A_FUNCTION.test(line));
}

/** A replay does not know the same secrets as the run that it replays, so either may hide more. */
export const showsTheSame = (recorded: readonly string[], now: readonly string[] = []): boolean =>
  isRedactionOf(recorded.join("\n"), now.join("\n")) || isRedactionOf(now.join("\n"), recorded.join("\n"));
