import { once } from "node:events";
import { open } from "node:fs/promises";
import { extname } from "node:path";
import type { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import type { RowResult } from "../../cluster/batches/options.ts";
import { type DataMap, isDataMap } from "../../data/data.ts";
import { toJson } from "../../data/json.ts";
import type { Agent } from "../../tools/agent.ts";
import { tableLine, UTF8_MARK } from "./table-line.ts";

export interface ResultWriter {
  write(result: RowResult): Promise<void>;
  close(): Promise<void>;
}

const WORKBOOKS = [".xls", ".xlsx", ".ods", ".numbers"];

interface Layout {
  head: string;
  line(result: RowResult): string;
}

/** What went wrong with a row, or what it waits for. */
export function noteOn({ status, message, outcome }: RowResult): string | undefined {
  if (status === "paused") return "Run the batch again to go on.";
  if (!outcome) return message;
  if ("error" in outcome) return `${outcome.error.reason}: ${outcome.error.message}`;
  if (outcome.status === "planned") return outcome.plan.id;
  return outcome.status === "in-doubt" ? `Writes in doubt: ${outcome.rows.map(({ id }) => id).join(" ")}` : undefined;
}

/** A row's outcome without its writes' arguments, which are in the ledger. */
function summaryOf({ id, line, mission, status, skipped, message, outcome }: RowResult): object {
  const row = { id, line, mission, status, skipped };
  if (!outcome || status === "paused") return { ...row, error: message && { reason: "invalid-row", message } };
  return {
    ...row,
    value: outcome.status === "returned" ? outcome.value : undefined,
    error: "error" in outcome ? outcome.error : undefined,
    plan: outcome.status === "planned" ? outcome.plan.id : undefined,
    rows: outcome.status === "in-doubt" ? outcome.rows.map((doubt) => doubt.id) : undefined,
    usage: outcome.usage,
  };
}

const JSON_LINES: Layout = { head: "", line: (result) => `${toJson(summaryOf(result))}\n` };

/** Each field that the agent's signature declares gets a column. */
function tableLayout({ signature }: Agent, delimiter: string): Layout {
  const returns = signature.output.type;
  const fields = returns.kind === "object" && !returns.open ? returns.fields.map(({ name }) => name) : [];
  const fixed = ["id", "line", "status", "note"];
  const headings =
    fields.length > 0 ? fields.map((name) => (fixed.includes(name) ? `value.${name}` : name)) : ["value"];
  const record = (cells: unknown[]): string => tableLine(cells, delimiter);
  return {
    head: UTF8_MARK + record(["id", "line", "status", ...headings, "note"]),
    line(result) {
      const value = result.outcome?.status === "returned" ? result.outcome.value : null;
      const map: DataMap = isDataMap(value) ? value : {};
      const cells = fields.length > 0 ? fields.map((name) => (Object.hasOwn(map, name) ? map[name] : null)) : [value];
      return record([result.id, result.line, result.status, ...cells, noteOn(result)]);
    },
  };
}

async function put(stream: Writable, text: string): Promise<void> {
  if (stream.errored) throw stream.errored;
  if (!stream.write(text)) await once(stream, "drain");
}

/** Opens the file at once, so that a bad path costs no work, but empties it only when there is a first result. */
export async function openResults(path: string | undefined, agent: Agent): Promise<ResultWriter> {
  if (path === undefined || path === "-")
    return { write: (result) => put(process.stdout, JSON_LINES.line(result)), close: async () => {} };
  const extension = extname(path).toLowerCase();
  if (WORKBOOKS.includes(extension)) throw new Error(`--out cannot be ${extension}. A spreadsheet opens .csv.`);
  const delimiter = { ".csv": ",", ".tsv": "\t" }[extension];
  const { head, line } = delimiter ? tableLayout(agent, delimiter) : JSON_LINES;
  const file = await open(path, "a");
  const stream = file.createWriteStream().on("error", () => {});
  let isBegun = false;
  return {
    async write(result) {
      if (!isBegun && (await file.stat()).isFile()) await file.truncate();
      await put(stream, (isBegun ? "" : head) + line(result));
      isBegun = true;
    },
    close: () => finished(stream.end()),
  };
}
