import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { toJson } from "../../data/json.ts";
import type { AuditRecord } from "../../ledger/audit.ts";
import { tableLine, UTF8_MARK } from "./table-line.ts";

export const AUDIT_FORMATS = ["jsonl", "csv"] as const;

const signed = (all: { by: string; at: string; what?: string }[]): string =>
  all.map(({ by, at, what }) => `${what ? `${what} by ` : ""}${by} at ${at}`).join("; ");

const COLUMNS = [
  "id",
  "at",
  "tool",
  "state",
  "contradicted",
  "key",
  "idempotencyKey",
  "args",
  "result",
  "message",
  "mission",
  "tenant",
  "agent",
  "labels",
  "plan",
  "caution",
  "approvers",
  "editedBy",
  "rulings",
  "prunedAt",
  "erasedBy",
] as const satisfies (keyof AuditRecord)[];

function csvLine(record: AuditRecord): string {
  const cells = { ...record, approvers: signed(record.approvers), rulings: signed(record.rulings) };
  return tableLine(COLUMNS.map((column) => cells[column]));
}

/** Writes to a new file, or to stdout. Gives how many records there were. */
export async function writeAudit(
  records: AsyncIterable<AuditRecord>,
  format: (typeof AUDIT_FORMATS)[number],
  path: string | undefined,
): Promise<number> {
  let count = 0;
  async function* lines(): AsyncGenerator<string> {
    if (format === "csv") yield (path === undefined ? "" : UTF8_MARK) + tableLine([...COLUMNS]);
    for await (const record of records) {
      count++;
      yield format === "csv" ? csvLine(record) : `${toJson(record)}\n`;
    }
  }
  // An earlier export may be all that is left of writes that have since been pruned, so none is replaced.
  if (path !== undefined) await pipeline(lines, createWriteStream(path, { flags: "wx", mode: 0o600 }));
  else await pipeline(lines, process.stdout, { end: false });
  return count;
}
