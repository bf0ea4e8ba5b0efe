import type { Data, DataMap } from "../../data/data.ts";
import { toJson } from "../../data/json.ts";
import type { Status } from "../../ledger/outcome.ts";
import { storeFlag } from "../../ledger/stores/flag.ts";
import { preview } from "../../lisp/values/print.ts";
import { cursorOf } from "./pages.ts";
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

const NO_FAILURES = new Set<string>(["returned", "planned", "waiting"]);

export const isFailure = ({ status }: Report): boolean => !NO_FAILURES.has(status);

/** What a report depends on, besides its mission. */
export interface Telling {
  secrecy: Secrecy;
  /** Bounds the value. The other fields have small bounds of their own, and each says when it was cut. */
  most: number;
  store: string;
  /** How many programs its session has kept since this one; -1 if that did not keep it. Absent if it is not this session's. */
  age?: number | undefined;
}

const LAST_VALUES = ["*1", "*2", "*3"];

function valueFields(mission: string, value: Data, { most, age = -1 }: Telling): DataMap {
  const { length } = toJson(value);
  if (length <= most) return { value };
  const name = LAST_VALUES[age];
  const inProgram = name ? ` It is ${name}: count, filter or page it in another program.` : "";
  return {
    cut: `The value has ${length} characters as JSON, and the limit is ${most}, so this is only a preview.${inProgram} To read it a page at a time, repeat the call with the cursor.`,
    preview: cutText(preview(value, most, PREVIEW_ITEMS), most),
    cursor: cursorOf(mission, 0),
  };
}

const standsOut = ({ repeats, omittedBy, editedBy }: Partial<FlaggedEffect>): number =>
  Number(!!(repeats ?? omittedBy ?? editedBy));

/** Repeats and reviewers' changes come first when the list must be cut, since they are what someone should look at. */
function writeList(writes: readonly Partial<FlaggedEffect>[], secrecy: Secrecy): Data[] {
  const more = writes.length - MOST_WRITES;
  const ordered = more > 0 ? writes.toSorted((a, b) => standsOut(b) - standsOut(a)) : writes;
  const shown = ordered.slice(0, MOST_WRITES).map(({ tool = "", args = null, state, repeats, editedBy }): Data => {
    const hidden = secrecy.hide(args);
    const text = toJson(hidden);
    return {
      tool,
      args: text.length <= ARGUMENT_CHARACTERS ? hidden : cutText(text, ARGUMENT_CHARACTERS),
      ...(state && { state }),
      ...(repeats && { repeats }),
      ...(editedBy && { edited: "A person changed its arguments to these." }),
    };
  });
  return more > 0 ? [...shown, `[cut: ${more} more writes]`] : shown;
}

function endingFields({ outcome, plan, isAwaited }: Case, telling: Telling): DataMap {
  const { secrecy, store, age } = telling;
  const decision = plan?.state === "rejected" ? plan.decision : undefined;
  const text = (said: string): string => cutText(secrecy.hide(said), TEXT_CHARACTERS);
  switch (outcome.status) {
    case "returned":
      return {
        ...valueFields(outcome.mission, secrecy.hide(outcome.value), telling),
        ...(age === -1 && { note: "The session has moved on, so this program's definitions were not kept." }),
      };
    case "planned": {
      const { id, writes, complete, changes, error, approvers = 1 } = outcome.plan;
      const approvals = plan?.approvals?.length ?? 0;
      const notes = [
        changes && "The world had changed since the last plan, so none of its writes was made. This one replaces it.",
        approvers > 1 && `It has ${approvals} of the ${approvers} approvals that it needs, so nothing has been sent.`,
        `These writes wait for a person, who can review them with: onceover plans show ${id}${storeFlag(store)}`,
        "Leave that decision to them. Until the plan is applied, this program has defined nothing.",
        error && `After these writes the program fails: ${text(error.message)}`,
      ];
      return { plan: { id, complete, writes: writeList(writes, secrecy) }, note: notes.filter(Boolean).join("\n") };
    }
    case "in-doubt":
      return {
        doubts: writeList(outcome.rows, secrecy),
        note: `These writes may or may not have happened. Do not try them another way. No more writes are made until a person rules on them (onceover ledger list${storeFlag(store)}), and then ${isAwaited ? "this mission goes on" : "you can send the same call again"}.`,
      };
    case "cancelled":
      if (decision?.by === "expiry") return { note: "Its plan expired before anyone had decided it." };
      return decision ? { note: text(`A person rejected its plan${decision.note ? `: ${decision.note}` : "."}`) } : {};
    case "diverged":
      return {};
    default: {
      if (!("error" in outcome)) return waitingFields(outcome);
      const { reason, message, line, column = 1 }: { reason: string; message: string } & Position = outcome.error;
      return { error: { reason, message: text(message), ...(line !== undefined && { line, column }) } };
    }
  }
}

function waitingFields({ until, signal }: { until?: number | undefined; signal?: string | undefined }): DataMap {
  const note = "It waits, and goes on by itself. Do not send it again: a later report says what came of it.";
  return { ...(until !== undefined && { until: new Date(until).toISOString() }), ...(signal && { signal }), note };
}

type Position = { line?: number | undefined; column?: number | undefined };

const RESENT =
  "This very call was made before, so it was not run again, and this is what came of it. If the user wants the work done once more, send another program.";

export function reportOf(item: Case, telling: Telling): Report {
  const { secrecy, most } = telling;
  const { status, mission, effects, output } = item.outcome;
  const writes = effects.filter(({ state }) => state !== "held");
  return {
    status,
    ...((effects.length > 0 || status === "planned" || status === "waiting" || item.plan) && { mission }),
    ...(item.isResent && { resent: RESENT }),
    ...endingFields(item, telling),
    ...(output && { printed: cutText(secrecy.hide(output), Math.min(most, 2 * TEXT_CHARACTERS)) }),
    ...(writes.length > 0 && { writes: writeList(writes, secrecy) }),
  };
}
