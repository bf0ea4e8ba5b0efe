import { foldedName } from "../../data/folded-name.ts";
import { addressOf, type CallEntry, isRead, topTurnOf } from "../entries.ts";
import { Precedence } from "../program-order.ts";
import type { Row, Setback } from "./rows.ts";

// A write that a service declines leaves a row, by which a retry knows what was done in its place. A failed read and a
// quota's decline leave none, so the writes that follow them carry the record.

/** The setbacks that a pass has met, and where. */
export class Setbacks {
  /** By top-level turn, and then by tool. */
  private readonly byTurn = new Map<string, Map<string, { setback: Setback; places: Precedence }>>();

  /** For a call that left no row. */
  note(call: CallEntry): void {
    const hasFailed = call.kind === "tool" && "error" in call.reply;
    if (!hasFailed || !(isRead(call) || ("error" in call.reply && call.reply.error.reason === "declined"))) return;
    const setback: Setback = { tool: call.write?.tool ?? call.name, effect: isRead(call) ? "read" : "write" };
    const turn = topTurnOf(call.turn);
    const ofTurn = this.byTurn.get(turn) ?? new Map<string, { setback: Setback; places: Precedence }>();
    const key = `${setback.effect} ${setback.tool}`;
    const met = ofTurn.get(key) ?? { setback, places: new Precedence() };
    met.places.add(addressOf(call));
    this.byTurn.set(turn, ofTurn.set(key, met));
  }

  /** Those that the program went on from, to reach this address. */
  before(address: string): Setback[] | undefined {
    const met = [...(this.byTurn.get(topTurnOf(address))?.values() ?? [])];
    const earlier = met.filter(({ places }) => places.followsAny(address)).map(({ setback }) => setback);
    return earlier.length > 0 ? earlier : undefined;
  }
}

/** What a person's approval overrules. It is not the row's id, since a rewording of that write must still be caught. */
export const asFallback = ({ id }: Row): string => `fallback/${id}`;

/** The writes that failed turns made after a setback, by what they were about. */
export class Fallbacks {
  private readonly all: Row[];
  /** The empty id is that of a write with none. */
  private readonly byId = new Map<string, Row[]>();

  constructor(rows: Row[], idsOf: (row: Row) => string[]) {
    this.all = rows;
    for (const row of rows) {
      const ids = idsOf(row);
      for (const id of ids.length > 0 ? ids : [""]) if (!this.byId.get(id)?.push(row)) this.byId.set(id, [row]);
    }
  }

  get isEmpty(): boolean {
    return this.all.length === 0;
  }

  /** Those that may have been made in place of this write. Nothing says which write a failed read kept from being made. */
  inPlaceOf(tool: string, ids: string[]): { row: Row; setback: Setback }[] {
    const related = ids.length === 0 ? this.all : [...ids, ""].flatMap((id) => this.byId.get(id) ?? []);
    return related.flatMap((row) => {
      const setback = row.setbacks?.find((one) => one.effect === "read" || foldedName(one.tool) === foldedName(tool));
      return setback ? [{ row, setback }] : [];
    });
  }
}
