import { open, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { toJson } from "../../data/json.ts";
import type { AuditRecord } from "../../ledger/audit.ts";
import { tableLine, UTF8_MARK } from "./table-line.ts";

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

function formatOf(path = ".jsonl"): "jsonl" | "csv" {
  const [, extension] = /\.(jsonl|ndjson|csv)$/i.exec(path) ?? [];
  if (!extension) throw new Error("--out must end in .jsonl or .csv, unless --format says which it is.");
  return extension.toLowerCase() === "csv" ? "csv" : "jsonl";
}

/** Writes to a new file, or to stdout. Gives how many records there were. */
export async function writeAudit(
  records: AsyncIterable<AuditRecord>,
  given: "jsonl" | "csv" | undefined,
  path: string | undefined,
): Promise<number> {
  const format = given ?? formatOf(path);
  let count = 0;
  async function* lines(): AsyncGenerator<string> {
    if (format === "csv") yield (path === undefined ? "" : UTF8_MARK) + tableLine([...COLUMNS]);
    for await (const record of records) {
      count++;
      yield format === "csv" ? csvLine(record) : `${toJson(record)}\n`;
    }
  }
  if (path === undefined) await pipeline(lines, process.stdout, { end: false });
  else {
    // An earlier export may be all that is left of writes that have since been pruned, so none is replaced.
    const file = await open(path, "wx", 0o600);
    await pipeline(lines, file.createWriteStream()).catch(async (error) => {
      // Part of a trail must not pass for all of it.
      await rm(path);
      throw error;
    });
  }
  return count;
}
