import { toData } from "../../data/convert.ts";
import type { Row } from "../../ledger/writes/rows.ts";
import type { Made } from "./review.ts";

/** The writes that a mission has made, is making or holds, as `approval` predicates are shown them. */
export class OtherWrites {
  private readonly byRow = new Map<string, Made>();
  private readonly unshown = new Map<string, Made>();
  private shown: Made[] | undefined;

  private made: (() => Row[]) | undefined;

  /** A session may have made very many, so they are listed only for a predicate that looks. */
  constructor(made: () => Row[]) {
    this.made = made;
  }

  add(row: string, write: Made): void {
    if (!this.byRow.has(row)) this.unshown.set(row, write);
  }

  remove(row: string): void {
    this.unshown.delete(row);
    if (this.byRow.delete(row)) this.shown = undefined;
  }

  /** Each write is copied once, when it is first shown, so that no predicate can change what is sent. */
  list(): Made[] {
    if (this.made) {
      const later = [...this.unshown];
      this.unshown.clear();
      for (const row of this.made()) this.add(row.id, row);
      for (const [row, write] of later) this.add(row, write);
      this.made = undefined;
    }
    this.shown ??= [...this.byRow.values()];
    for (const [row, { tool, args }] of this.unshown) {
      const copy = { tool, args: toData(args) };
      this.byRow.set(row, copy);
      this.shown.push(copy);
    }
    this.unshown.clear();
    return this.shown.slice();
  }
}
