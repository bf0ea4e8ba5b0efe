import type { DataMap } from "../../data/data.ts";
import type { CallEntry } from "../../ledger/entries.ts";

/** Whether an address lies within some stretch of a program. */
export type Span = (address: string) => boolean;

/**
 * The body of a saga, given the request that ended it, or the one that began it if it never ended. A branch numbers its
 * requests and forks in order, and whatever a fork or a child agent does has an address that starts with theirs.
 */
export function bodyOf({ turn, id, args }: Pick<CallEntry, "turn" | "id" | "args">): Span {
  const cut = id.lastIndexOf(".") + 1;
  const [branch, own] = [`${turn}/${id.slice(0, cut)}`, Number(id.slice(cut))];
  const began = (args as DataMap).began as number | undefined;
  const [from, to] = began === undefined ? [own, Infinity] : [began, own];
  return (address) => {
    const place = address.startsWith(branch) ? Number.parseInt(address.slice(branch.length), 10) : -1;
    return place > from && place < to;
  };
}
