import { uniqueToken } from "../database.ts";
import { type Change, newChange, type Store, type StoredRecord, StoreError } from "../stores/store.ts";

// A store's contents as a stream. Nothing here knows what the records, logs and indexes are for.

export type Piece =
  | ({ record: string } & StoredRecord)
  | { log: string; start: number; length: number; from: number; items: Uint8Array[] }
  | { index: string; count: number; after?: string | undefined; members: string[] };

export type Counts = Record<"records" | "logItems" | "indexMembers", number>;

const NAMES_AT_ONCE = 100;
const ITEMS_A_PIECE = 200;
const MEMBERS_A_PIECE = 2000;
const GROUP = { pieces: 500, bytes: 8 * 2 ** 20 };

async function* chunked(pages: AsyncIterable<string[]>): AsyncGenerator<string[]> {
  for await (const page of pages)
    for (let first = 0; first < page.length; first += NAMES_AT_ONCE) yield page.slice(first, first + NAMES_AT_ONCE);
}

async function* logPieces(store: Store, log: string): AsyncGenerator<Piece> {
  const [start, length] = await Promise.all([store.start(log), store.length(log)]);
  for (let from = start; from === start || from < length; from += ITEMS_A_PIECE)
    yield { log, start, length, from, items: await store.log(log, from, ITEMS_A_PIECE) };
}

async function* indexPieces(store: Store, index: string): AsyncGenerator<Piece> {
  const count = await store.count(index);
  for (let after: string | undefined, seen = 0; seen < count; seen += MEMBERS_A_PIECE) {
    const members = await store.scan(index, { after, limit: MEMBERS_A_PIECE });
    yield { index, count, after, members };
    after = members.at(-1);
  }
}

/** Everything in a store that is not changing. */
export async function* piecesOf(store: Store): AsyncGenerator<Piece> {
  for await (const keys of chunked(store.names("records")))
    for (const [index, found] of (await store.read(keys)).records.entries())
      if (found) yield { record: keys[index], ...found };
  for (const [space, read] of [
    ["logs", logPieces],
    ["indexes", indexPieces],
  ] as const) {
    for await (const names of chunked(store.names(space))) {
      // Most have one piece, so their first pieces are read together.
      const streams = names.map((name) => read(store, name));
      for (const [index, first] of (await Promise.all(streams.map((stream) => stream.next()))).entries()) {
        if (!first.done) yield first.value;
        yield* streams[index];
      }
    }
  }
}

const nameOf = (piece: Piece): string =>
  "record" in piece ? `record ${piece.record}` : "log" in piece ? `log ${piece.log}` : `index ${piece.index}`;

const sizeOf = (piece: Piece): number =>
  "record" in piece
    ? piece.bytes.length
    : "log" in piece
      ? piece.items.reduce((sum, { length }) => sum + length, 0)
      : 0;

/** Pieces that can be dealt with side by side, and make one commit. */
async function* grouped(pieces: AsyncIterable<Piece>): AsyncGenerator<Piece[]> {
  let [group, bytes] = [new Map<string, Piece>(), 0];
  for await (const piece of pieces) {
    if (group.size === GROUP.pieces || bytes > GROUP.bytes || group.has(nameOf(piece))) {
      yield [...group.values()];
      [group, bytes] = [new Map(), 0];
    }
    group.set(nameOf(piece), piece);
    bytes += sizeOf(piece);
  }
  if (group.size > 0) yield [...group.values()];
}

/** What adds a piece to a store, which may have all or some of it already. */
async function changeFor(store: Store, piece: Piece): Promise<Change> {
  if ("record" in piece) return newChange(piece.version, { at: piece.at, put: [[piece.record, piece.bytes]] });
  if ("index" in piece) return newChange("", { index: piece.members.map((member) => [piece.index, member, true]) });
  const missing = piece.items.slice(Math.max(0, (await store.length(piece.log)) - piece.from));
  const trim: Change["trim"] = piece.start > 0 ? [[piece.log, piece.start]] : [];
  return newChange("", { trim, append: missing.map((item) => [piece.log, item]) });
}

const sameBytes = (one: Uint8Array, other: Uint8Array | undefined): boolean =>
  !!other && Buffer.compare(one, other) === 0;

/** Whether the store has each of these, byte for byte. */
async function present(store: Store, group: readonly Piece[]): Promise<boolean[]> {
  const keys = group.flatMap((piece) => ("record" in piece ? [piece.record] : []));
  const records = keys.length > 0 ? (await store.read(keys)).records : [];
  const has = async (piece: Piece): Promise<boolean> => {
    if ("record" in piece) {
      const found = records.shift();
      return found?.version === piece.version && found.at === piece.at && sameBytes(piece.bytes, found.bytes);
    }
    if ("index" in piece) {
      const members = await store.scan(piece.index, { after: piece.after, limit: MEMBERS_A_PIECE });
      const isCounted = piece.after !== undefined || (await store.count(piece.index)) === piece.count;
      return isCounted && members.join("\n") === piece.members.join("\n");
    }
    const [items, length] = await Promise.all([
      store.log(piece.log, piece.from, ITEMS_A_PIECE),
      store.length(piece.log),
    ]);
    return length === piece.length && piece.items.every((item, index) => sameBytes(item, items[index]));
  };
  return Promise.all(group.map(has));
}

/** Adds what is missing to a store that is being filled, so a copy that was cut short goes on where it was. */
export async function fill(store: Store, pieces: AsyncIterable<Piece>): Promise<void> {
  for await (const group of grouped(pieces)) {
    const has = await present(store, group);
    const changes = await Promise.all(group.filter((_, index) => !has[index]).map((piece) => changeFor(store, piece)));
    if (changes.length > 0) await store.commit([newChange(uniqueToken(), { pass: "filling" }), ...changes]);
  }
}

/** Throws unless the store has every piece. */
export async function verify(store: Store, pieces: AsyncIterable<Piece>): Promise<Counts> {
  const counts: Counts = { records: 0, logItems: 0, indexMembers: 0 };
  for await (const group of grouped(pieces)) {
    const wrong = group[(await present(store, group)).indexOf(false)];
    if (wrong) throw new StoreError(`The copy differs from its source in the ${nameOf(wrong)}.`);
    for (const piece of group) {
      if ("record" in piece) counts.records++;
      else if ("log" in piece) counts.logItems += piece.items.length;
      else counts.indexMembers += piece.members.length;
    }
  }
  return counts;
}
