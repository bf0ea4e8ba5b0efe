import type { Data } from "../../data/data.ts";
import { toJson } from "../../data/json.ts";
import type { Question, Reply } from "../../lisp/protocol.ts";

/** The first place at which a replay left its recording. */
export interface Divergence {
  mission: string;
  /** The turn's address. */
  turn: string;
  line?: number | undefined;
  /** That line of the turn's program. */
  source?: string | undefined;
  message: string;
  recorded?: string | undefined;
  now?: string | undefined;
  /** The preludes that are not as they were when it was recorded. */
  changedPreludes: string[];
}

const SHOWN_CHARACTERS = 300;
const LEAD_CHARACTERS = 80;

export const callText = ({ kind, name, args }: Question): string =>
  `${kind === "tool" ? "tool/" : ""}${name} ${toJson(args)}`;

export const errorText = ({ reason, message }: { reason: string; message: string }): string =>
  `failed (${reason}): ${message}`;

export const replyText = (reply: Reply): string =>
  "error" in reply ? errorText(reply.error) : `returned ${toJson((reply as { value?: Data }).value)}`;

/** Two long texts are shown from just before where they part. */
export function sideBySide(a: string, b: string): [string, string] {
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  const from = Math.max(a.length, b.length) > SHOWN_CHARACTERS ? Math.max(0, same - LEAD_CHARACTERS) : 0;
  const shown = (text: string): string =>
    (from > 0 ? "…" : "") +
    text.slice(from, from + SHOWN_CHARACTERS).toWellFormed() +
    (text.length > from + SHOWN_CHARACTERS ? "…" : "");
  return [shown(a), shown(b)];
}

export function divergenceText({
  mission,
  turn,
  line,
  source,
  message,
  recorded,
  now,
  changedPreludes,
}: Divergence): string {
  return [
    `${mission}, turn ${turn}${line ? `, line ${line}` : ""}: ${message}`,
    source !== undefined && `  program:  ${source.trim().slice(0, SHOWN_CHARACTERS).toWellFormed()}`,
    recorded !== undefined && `  recorded: ${recorded}`,
    now !== undefined && `  now:      ${now}`,
    changedPreludes.length > 0 && `  changed since it was recorded: the prelude ${changedPreludes.join(", ")}`,
  ]
    .filter(Boolean)
    .join("\n");
}
