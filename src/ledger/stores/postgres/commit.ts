import { decode } from "../../format.ts";
import type { Change } from "../store.ts";

/** What the views of schema.sql show of each kind of record. Inputs, arguments and results may hold secrets, and stay out. */
const SHOWN: Record<string, string[] | undefined> = {
  mission: ["mission", "tenant", "subject", "state", "reason", "plan", "createdAt"],
  write: ["mission", "tenant", "tool", "state", "identity", "key", "idempotencyKey", "sentAt"],
};

function fieldsOf(key: string, bytes: Uint8Array | null): Record<string, unknown> | null {
  const shown = SHOWN[key.slice(0, key.indexOf("/"))];
  const value = shown && bytes && decode<Record<string, unknown>>(bytes);
  if (!value || Array.isArray(value)) return null;
  const fields: Record<string, unknown> = {};
  for (const name of shown) {
    const field = value[name];
    // PostgreSQL's text can hold neither a zero nor half a surrogate pair.
    fields[name] = typeof field === "string" ? field.toWellFormed().replaceAll("\0", "\ufffd") : field;
  }
  return fields;
}

/** Where nothing needs an escape, an array's text is its JSON in braces, which is far quicker to make than pg's. */
function asArray(items: unknown[]): unknown {
  const json = JSON.stringify(items);
  return json.includes("\\") ? items : `{${json.slice(1, -1)}}`;
}

/** Rows, kept as columns. */
class Table {
  readonly columns: unknown[][];

  constructor(width: number) {
    this.columns = Array.from({ length: width }, () => []);
  }

  add(...row: unknown[]): void {
    for (let index = 0; index < row.length; index++) this.columns[index].push(row[index]);
  }
}

/** The arguments of `onceover.commit`, in its order. */
export function commitArguments(changes: readonly Change[], pass: Change["pass"]): unknown[] {
  const [steps, puts, touches, cuts, appends, members] = [4, 4, 2, 3, 4, 4].map((width) => new Table(width));
  const expected = new Map<string, number>();
  for (const { expect } of changes)
    for (const [key] of expect) if (!expected.has(key)) expected.set(key, expected.size + 1);
  const fields: unknown[] = [];
  const payload: Uint8Array[] = [];
  let end = 1;
  const place = (bytes: Uint8Array): number[] => {
    payload.push(bytes);
    end += bytes.length;
    return [end - bytes.length, bytes.length];
  };
  for (const [index, change] of changes.entries()) {
    const number = index + 1;
    for (const [key, version] of change.expect) steps.add(number, expected.get(key), true, version ?? "");
    for (const [key, bytes] of change.put) {
      if (expected.has(key)) steps.add(number, expected.get(key), false, bytes ? change.version : "");
      puts.add(number, key, ...(bytes ? place(bytes) : [null, null]));
      fields.push(fieldsOf(key, bytes));
    }
    for (const key of change.touch) touches.add(number, key);
    for (const log of change.eraseLogs) cuts.add(number, log, null);
    for (const [log, start] of change.trim ?? []) cuts.add(number, log, start);
    for (const [log, bytes] of change.append) appends.add(number, log, ...place(bytes));
    for (const entry of change.index) members.add(number, ...entry);
  }
  return [
    changes[0].id ?? changes[0].version,
    pass,
    asArray(changes.map(({ version }) => version)),
    asArray(changes.map(({ at }) => at)),
    Buffer.concat(payload),
    JSON.stringify(fields),
    asArray([...expected.keys()]),
    ...[steps, puts, touches, cuts, appends, members].flatMap(({ columns }) => columns.map(asArray)),
  ];
}

/** The function cuts logs before it appends to them, so a batch ends where that would change the order. */
export function inBatches(changes: readonly Change[]): Change[][] {
  const batches: Change[][] = [[]];
  const appended = new Set<string>();
  for (const change of changes) {
    if (change.eraseLogs.some((log) => appended.has(log)) || change.trim?.some(([log]) => appended.has(log))) {
      batches.push([]);
      appended.clear();
    }
    batches.at(-1)?.push(change);
    for (const [log] of change.append) appended.add(log);
  }
  return batches;
}
