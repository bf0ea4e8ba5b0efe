import type { Data } from "../../data/data.ts";
import type { Redactor } from "../../data/redactor.ts";
import { type CallEntry, isMade, isWithin, lineage, writeText } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { ProgramError } from "../../lisp/protocol.ts";
import { preview } from "../../lisp/values/print.ts";

const MOST_LISTED = 30;

/** Fails a turn that returns what its model wrote before the review. Its writes can then be asked for again, or not. */
export const NOT_AS_WRITTEN: ProgramError = {
  reason: "amended",
  message: "A reviewer changed what this program did, so its result was not taken. Return what is true now.",
};

/** The calls of a turn, and of the workflows that it ran. A child agent with a model is told of its own. */
function callsOf(journal: Journal, turn: string): CallEntry[] {
  const isChilds = (address: string): boolean =>
    lineage(address).some((above) => above.length > turn.length && journal.at(`${above}/`)?.loop);
  return journal.inForce.filter(
    (entry): entry is CallEntry => entry.type === "call" && isWithin(entry.turn, turn) && !isChilds(entry.turn),
  );
}

/** What reviewers made of a turn's writes, unless the model has been told. */
export function amendmentsNote(
  journal: Journal,
  turn: string,
  secrets: () => Redactor,
  wasTold: (line: string) => boolean,
): string | undefined {
  const decisions = journal.decisions.filter(({ terms }) => terms?.some((term) => term.omittedBy ?? term.edit));
  if (decisions.length === 0) return undefined;
  const omitters = new Map(
    decisions.flatMap(({ terms = [], writes }) => terms.map(({ index, omittedBy }) => [writes[index], omittedBy])),
  );
  const shown = (tool: string, args: Data): string => `(tool/${tool} ${preview(secrets().withinCall(args), 400)})`;
  const amended = callsOf(journal, turn).filter(
    (call) => call.how === "omitted" || (isMade(call) && call.write.edited),
  );
  const lines = amended.slice(0, MOST_LISTED).flatMap(({ write }) => {
    if (!write) return [];
    const { tool, args, edited } = write;
    return edited
      ? `${edited.by} edited ${shown(tool, edited.from)}. It was made as ${shown(tool, args)}.`
      : `${omitters.get(writeText(write)) ?? "A reviewer"} omitted ${shown(tool, args)}. It was not made, and gave nil.`;
  });
  if (lines.every(wasTold)) return undefined;
  if (amended.length > lines.length) lines.push(`${amended.length - lines.length} more were omitted or edited.`);
  const notes = decisions.flatMap(({ note }) => (note ? [`The reviewer's note: ${secrets().text(note)}`] : []));
  return [...lines, ...notes, "That is final: do not try to make these writes in another way."].join("\n");
}
