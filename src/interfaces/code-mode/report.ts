import type { Data, DataMap } from "../../data/data.ts";
import { toJson } from "../../data/json.ts";
import type { Status } from "../../ledger/outcome.ts";
import { storeFlag } from "../../ledger/stores/flag.ts";
import { preview } from "../../lisp/values/print.ts";
import type { Case } from "./pending-missions.ts";
import type { FlaggedEffect } from "./repeats.ts";
import type { Secrecy } from "./secrecy.ts";

/** What a calling model is told of a mission. Each field is picked by name, so nothing private comes along. */
export type Report = DataMap & { status: Status };

export const DEFAULT_CHARACTERS = 16_000;
const TEXT_CHARACTERS = 2000;
const ARGUMENT_CHARACTERS = 240;
const MOST_WRITES = 12;
const PREVIEW_ITEMS = 40;

export const cutText = (text: string, most: number): string =>
  text.length <= most ? text : `${text.slice(0, most).toWellFormed()}… [cut: ${text.length - most} more characters]`;

export const isFailure = ({ status }: Report): boolean => status !== "returned" && status !== "planned";

function valueFields(value: Data, most: number, isKept: boolean): DataMap {
  const { length } = toJson(value);
  if (length <= most) return { value };
  const advice = isKept ? " It is *1: count, filter or page it in another program." : "";
  return {
    cut: `The value has ${length} characters as JSON, and the limit is ${most}, so this is only a preview.${advice}`,
    preview: cutText(preview(value, most, PREVIEW_ITEMS), most),
  };
}

/** Repeats come first when the list must be cut, since they are what someone should look at. */
function writeList(writes: readonly Partial<FlaggedEffect>[], secrecy: Secrecy): Data[] {
  const more = writes.length - MOST_WRITES;
  const ordered = more > 0 ? writes.toSorted((a, b) => Number(!a.repeats) - Number(!b.repeats)) : writes;
  const shown = ordered.slice(0, MOST_WRITES).map(({ tool = "", args = null, state, repeats }): Data => {
    const hidden = secrecy.hide(args);
    const text = toJson(hidden);
    return {
      tool,
      args: text.length <= ARGUMENT_CHARACTERS ? hidden : cutText(text, ARGUMENT_CHARACTERS),
      ...(state && { state }),
      ...(repeats && { repeats }),
    };
  });
  return more > 0 ? [...shown, `[cut: ${more} more writes]`] : shown;
}

function endingFields(item: Case, secrecy: Secrecy, most: number, store: string): DataMap {
  const { outcome, session, decision, adopted, awaited } = item;
  const text = (said: string): string => cutText(secrecy.hide(said), TEXT_CHARACTERS);
  switch (outcome.status) {
    case "returned":
      return {
        ...valueFields(secrecy.hide(outcome.value), most, session !== undefined && adopted !== false),
        ...(adopted === false && { note: "The session has moved on, so this program's definitions were not kept." }),
      };
    case "planned": {
      const { id, writes, complete, changes, error } = outcome.plan;
      const notes = [
        changes && "The world had changed since the last plan, so none of its writes was made. This one replaces it.",
        `These writes wait for a person, who can review them with: onceover plans show ${id}${storeFlag(store)}`,
        "Leave that decision to them. Until the plan is applied, this program has defined nothing.",
        error && `After these writes the program fails: ${text(error.message)}`,
      ];
      return { plan: { id, complete, writes: writeList(writes, secrecy) }, note: notes.filter(Boolean).join("\n") };
    }
    case "in-doubt":
      return {
        doubts: writeList(outcome.rows, secrecy),
        note: `These writes may or may not have happened. Do not try them another way. No more writes are made until a person rules on them (onceover ledger list${storeFlag(store)}), and then ${awaited ? "this mission goes on" : "you can send the same call again"}.`,
      };
    case "cancelled":
      return decision ? { note: text(`A person rejected its plan${decision.note ? `: ${decision.note}` : "."}`) } : {};
    case "diverged":
      return {};
    default: {
      const { reason, message, line, column = 1 }: { reason: string; message: string } & Position = outcome.error;
      return { error: { reason, message: text(message), ...(line !== undefined && { line, column }) } };
    }
  }
}

type Position = { line?: number | undefined; column?: number | undefined };

/** `most` bounds the value. The other fields have small bounds of their own, and each says when it was cut. */
export function reportOf(item: Case, secrecy: Secrecy, most: number, store: string): Report {
  const { status, mission, effects, output } = item.outcome;
  const writes = effects.filter(({ state }) => state !== "held");
  return {
    status,
    ...((effects.length > 0 || status === "planned" || item.decision) && { mission }),
    ...endingFields(item, secrecy, most, store),
    ...(output && { printed: cutText(secrecy.hide(output), Math.min(most, 2 * TEXT_CHARACTERS)) }),
    ...(writes.length > 0 && { writes: writeList(writes, secrecy) }),
  };
}
