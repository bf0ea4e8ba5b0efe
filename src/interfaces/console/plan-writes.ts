import { type Data, isDataMap } from "../../data/data.ts";
import { differences } from "../../data/differences.ts";
import { toJson } from "../../data/json.ts";
import type { PlannedWrite } from "../../ledger/outcome.ts";
import type { Path } from "../../lisp/protocol.ts";
import type { Reference } from "../../lisp/values/references.ts";
import { isKeyArgument } from "../../tools/tool.ts";
import type { Fate } from "./fates.ts";
import type { Presenter } from "./presenter.ts";
import { moneyOf } from "./totals.ts";
import type { Remark, Write } from "./views.ts";

/** The library counts a plan's writes from 0, and the page its rows from 1. */
export const byRows = (message: string): string =>
  message.replace(
    /\b(?:Write|(?<=refers to )write) (\d+)/g,
    (said, index) => `${said[0] === "W" ? "Row" : "row"} ${Number(index) + 1}`,
  );

function referenceText(part: string | Reference): string {
  if (typeof part === "string") return toJson(part);
  if ("$str" in part) return part.$str.map(referenceText).join(" + ");
  return `${part.path?.length ? `the ${part.path.join(".")} in ` : ""}the result of row ${part.$pending + 1}`;
}

const partAt = (value: Data, path: Path): Data =>
  path.reduce((part: Data, step) => (part as Record<string, Data> | null)?.[step as string] ?? null, value);

function remarksOn(write: PlannedWrite, { message }: Fate, show: Presenter): Remark[] {
  const { args, caution, omitted, edited, references = [], approvers, repeats, agent } = write;
  const changes = edited ? differences(show.redacted(edited.from), show.redacted(args)) : [];
  const said: [Remark["tone"], string | false | undefined][] = [
    ["bad", message],
    ["waits", caution && `Held for a person: ${caution.message}`],
    ["bad", repeats && `Identical to ${repeats}.`],
    [
      "quiet",
      omitted &&
        `Left out by ${omitted.by}${omitted.because === undefined ? "" : `, since it needs row ${omitted.because + 1}`}.`,
    ],
    ...changes.map(({ path, before }): [Remark["tone"], string] => [
      "waits",
      `Edited by ${edited?.by}: ${path} was ${toJson(before)}.`,
    ]),
    ...references.map((path): [Remark["tone"], string] => [
      "quiet",
      `Its ${path.join(".")} is ${referenceText(partAt(args, path) as Reference)}.`,
    ]),
    ["quiet", approvers !== undefined && `It needs ${approvers} approvers.`],
    ["quiet", agent && `The agent ${agent} asked for it.`],
  ];
  return said.flatMap(([tone, text]) => (text ? { tone, text: show.text(text) } : []));
}

export function writeView(write: PlannedWrite, index: number, fate: Fate, show: Presenter): Write {
  const { args, summary, references = [], program, line } = write;
  const { tool, fields } = show.call(write);
  const refers = (name: string): boolean => references.some(([first]) => first === name);
  // What is cut short or hidden would be saved as it is shown.
  const editable = fields.filter(
    ({ name, value }) =>
      isDataMap(args) &&
      Object.hasOwn(args, name) &&
      !isKeyArgument(name) &&
      !refers(name) &&
      value.text === toJson(args[name]),
  );
  const isWhole = (name: string): boolean => references.some((path) => path.length === 1 && path[0] === name);
  return {
    tool,
    fields: fields.map((field) => (isWhole(field.name) ? { ...field, value: { text: "(known once sent)" } } : field)),
    number: index + 1,
    state: fate.state,
    doubt: fate.row && (fate.row.state === "in-doubt" || fate.row.history.length > 0) ? fate.row.id : undefined,
    summary: summary && show.text(summary.text),
    money: moneyOf(summary, show),
    undoable: write.undoable,
    remarks: remarksOn(write, fate, show),
    editable: editable.map(({ name }) => name),
    place: { program, line },
  };
}
