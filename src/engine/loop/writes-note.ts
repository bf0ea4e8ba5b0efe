import { canonical } from "../../data/canonical.ts";
import type { Data, DataMap } from "../../data/data.ts";
import { type Redactor, SHORTEST_CERTAIN } from "../../data/redactor.ts";
import type { Row } from "../../ledger/writes/rows.ts";
import { preview } from "../../lisp/values/print.ts";
import { KEY_ARGUMENT } from "../../tools/tool.ts";

const LISTED_CHARACTERS = 4000;
const SUMMARISED_TOOLS = 12;
const SAMPLES = 3;

const HEADING =
  "These writes have already been made. Repeating a call of a failed program gives its recorded result; other arguments make another write.";

const argumentsOf = ({ args, identity, key }: Row): Data =>
  identity === "key" ? { ...(args as DataMap), [KEY_ARGUMENT]: key ?? null } : args;

/** A write as `(mission/writes)` gives it. */
export const writeData = (row: Row): Data => ({ tool: row.tool, args: argumentsOf(row), result: row.result ?? null });

function line(row: Row, secrets: Redactor): string {
  const payloads = [argumentsOf(row), row.result ?? null];
  const [args, result] = secrets.learn(payloads).data(payloads, SHORTEST_CERTAIN);
  return `(tool/${row.tool} ${preview(args, 400)}) => ${preview(result, 120, 3)}`;
}

function summary(tool: string, rows: readonly Row[], secrets: Redactor): string {
  const first = rows[0].args as DataMap;
  const isConstant = (key: string): boolean => {
    const text = canonical(first[key]);
    return rows.every(({ args }) => canonical((args as DataMap)[key] ?? null) === text);
  };
  const common = Object.fromEntries(Object.entries(first).filter(([key]) => isConstant(key)));
  const shared =
    rows.length > 1 && Object.keys(common).length > 0
      ? `, all with ${preview(secrets.learn(common).data(common, SHORTEST_CERTAIN), 200)}`
      : "";
  const samples = rows.length > SAMPLES ? [rows[0], ...rows.slice(1 - SAMPLES)] : rows;
  return [`${rows.length} × tool/${tool}${shared}, such as:`, ...samples.map((row) => `  ${line(row, secrets)}`)].join(
    "\n",
  );
}

/** Without a key, other arguments are another write, so a model that retries must be told what was done. */
export function writesNote(rows: readonly Row[], secrets: Redactor): string {
  const done = rows.filter(({ state }) => state === "done");
  if (done.length === 0) return "";
  let listed = "";
  for (const row of done) if (listed.length <= LISTED_CHARACTERS) listed += `\n${line(row, secrets)}`;
  if (listed.length <= LISTED_CHARACTERS) return `\n\n${HEADING}${listed}`;

  const byTool = new Map<string, Row[]>();
  for (const row of done) if (!byTool.get(row.tool)?.push(row)) byTool.set(row.tool, [row]);
  const summaries = [...byTool].slice(0, SUMMARISED_TOOLS).map(([tool, made]) => summary(tool, made, secrets));
  const rest = `This list is cut. (mission/writes) gives all ${done.length}, each as {:tool :args :result}: use it to skip what is done.`;
  return `\n\n${[HEADING, ...summaries, rest].join("\n")}`;
}
