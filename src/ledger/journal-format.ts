import { STOPPED } from "../lisp/protocol.ts";
import type { Entry } from "./entries.ts";
import { Format } from "./format.ts";

/** What an earlier version would replay with another meaning. See `EDITION`. */
const CHANGED_MEANING =
  /\/(parse-string|parse-lines|decode)\b|SimpleDateFormat|update-vals|\(keyword\b|(\(case\b|\(quote\b|')[\s\S]{0,2000}?(\dM|\d\/\d|#")/;

/** Whether 0.2.0 would misread it. */
function needsThirdFormat(entry: Entry): boolean {
  if ("usage" in entry && (entry.usage?.cacheReadTokens || entry.usage?.cacheWriteTokens)) return true;
  switch (entry.type) {
    case "baseline":
    case "lost":
    case "timer":
      return true;
    case "turn":
      return entry.seed !== undefined || (entry.edition !== undefined && CHANGED_MEANING.test(entry.program ?? ""));
    case "call":
      return (
        entry.kind === "saga" ||
        entry.kind === "wait" ||
        ("error" in entry.reply && (entry.cutShortBy !== undefined || entry.reply.error.reason === STOPPED)) ||
        entry.respelled === true ||
        Boolean(entry.references ?? entry.write?.caution ?? entry.write?.approvers ?? entry.write?.expiresMs)
      );
    case "rewind":
      return entry.repeated !== undefined || entry.decision?.terms !== undefined;
    case "vote":
      return (
        entry.won?.unchecked === true ||
        entry.ballots.some(({ shared, entries }) => shared || entries.some(needsThirdFormat))
      );
    default:
      return false;
  }
}

/** The oldest format that can hold these entries. */
export const formatOf = (entries: readonly Entry[]): number =>
  entries.some(needsThirdFormat) ? Format.third : Format.first;
