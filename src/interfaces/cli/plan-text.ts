import { type Data, isDataMap } from "../../data/data.ts";
import { type Difference, differences } from "../../data/differences.ts";
import { toJson } from "../../data/json.ts";
import type { PlanChanges, PlanSummary } from "../../ledger/outcome.ts";
import type { Plan } from "../../ledger/plans.ts";
import { suggested } from "./suggested.ts";
import { printable, timeText } from "./terminal.ts";

// Plans as a person reviews them. Every write is listed, and no line holds a line break or a control character.

export interface Detail {
  /** Shortens nothing. */
  full?: boolean | undefined;
}

const VALUE_CHARACTERS = 200;
const LINE_CHARACTERS = 100;
const SHOWN_READS = 20;
const SHOWN_PROGRAM_LINES = 60;

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function shortened(text: string, { full }: Detail): string {
  if (full || text.length <= VALUE_CHARACTERS) return printable(text);
  const more = counted(text.length - VALUE_CHARACTERS, "more character");
  return `${printable(text.slice(0, VALUE_CHARACTERS).toWellFormed())}… [${more}: see --full]`;
}

export const valueText = (value: Data, detail: Detail): string => shortened(toJson(value), detail);

function firstOf<Item>(
  items: Item[],
  most: number,
  noun: string,
  { full }: Detail,
  lines: (item: Item, index: number) => string[],
): string[] {
  const shown = full ? items : items.slice(0, most);
  const more = items.length - shown.length;
  return [...shown.flatMap(lines), ...(more > 0 ? [`    … [${counted(more, `more ${noun}`)}: see --full]`] : [])];
}

/** Each argument is shortened by itself, so that a long one cannot push another out of sight. */
export function callLines(
  mark: string,
  { tool, args, key }: { tool: string; args: Data; key?: string | undefined },
  detail: Detail,
): string[] {
  const named = Object.entries(isDataMap(args) ? args : { args });
  if (key !== undefined && !named.some(([, value]) => value === key)) named.push(["idempotency-key", key]);
  const fields = named.map(
    ([name, value]) => `${/^[\w-]{1,60}$/.test(name) ? name : valueText(name, detail)} = ${valueText(value, detail)}`,
  );
  const head = `    ${mark} ${printable(tool)}`;
  const line = `${head}  ${fields.join(", ")}`.trimEnd();
  return line.length <= LINE_CHARACTERS ? [line] : [head, ...fields.map((field) => `        ${field}`)];
}

const linesOf = (program: string): string[] => program.trimEnd().replaceAll("\t", "  ").split(/\r?\n/);

export const programLines = (program: string, detail: Detail): string[] =>
  firstOf(linesOf(program), SHOWN_PROGRAM_LINES, "line", detail, (line, index) => [
    `  ${String(index + 1).padStart(4)} | ${shortened(line, detail)}`.trimEnd(),
  ]);

/** Writes that come one after another from one line are listed under it. */
function writeLines({ writes, programs }: PlanSummary, detail: Detail): string[] {
  const sources = programs.map(linesOf);
  return writes.flatMap((write, index) => {
    const { program, line } = write;
    const lines = callLines("+", write, detail);
    if (write.undoable) lines.push("      can be undone");
    if (write.repeats) lines.push(`      REPEAT of ${printable(write.repeats)}`);
    if (write.caution) lines.push(`      CAUTION: ${printable(write.caution.message)}`);
    if (writes[index - 1]?.program === program && writes[index - 1].line === line) return lines;
    if (line === 0) return ["  in a function from an earlier turn:", ...lines];
    const place = programs.length > 1 ? `program ${program + 1}, line ${line}` : `line ${line}`;
    return [`  ${place}: ${shortened(sources[program]?.[line - 1]?.trim() ?? "", detail)}`, ...lines];
  });
}

const differenceLine = ({ path, before, after }: Difference, detail: Detail): string =>
  `        ${path && `${shortened(path, detail)}: `}${valueText(before, detail)} -> ${valueText(after, detail)}`;

function changeLines({ reads, added, removed }: PlanChanges, caution: string | undefined, detail: Detail): string[] {
  const readLines = firstOf(reads, SHOWN_READS, "read", detail, (read) => [
    ...callLines("~", read, detail),
    ...firstOf(differences(read.before, read.after), SHOWN_READS, "difference", detail, (one) => [
      differenceLine(one, detail),
    ]),
  ]);
  const writes = [
    ...removed.flatMap((write) => callLines("-", write, detail)),
    ...added.flatMap((write) => callLines("+", write, detail)),
  ];
  return [
    "The world has changed since the last plan was made, so none of its writes was sent.",
    "  Reads that changed:",
    ...readLines,
    ...(writes.length > 0 ? ["  Writes that changed:", ...writes] : []),
    ...(caution ? [`  CAUTION: ${caution}`] : []),
    "",
  ];
}

export function totalsOf(writes: { tool: string }[]): string {
  const totals = new Map<string, number>();
  for (const { tool } of writes) totals.set(tool, (totals.get(tool) ?? 0) + 1);
  const each = [...totals].map(([tool, count]) => `${count} ${printable(tool)}`).join(", ");
  return writes.length === 0 ? "no writes" : `${counted(writes.length, "write")} (${each})`;
}

/** What a plan would do. */
export function planLines(plan: PlanSummary, detail: Detail): string[] {
  const { writes, changes, readsAfterWrite, error, complete } = plan;
  const lines = changes ? changeLines(changes, plan.caution, detail) : [];
  const between = firstOf(readsAfterWrite, SHOWN_READS, "read", detail, (read) => callLines("!", read, detail));
  const ending = error
    ? [`The program then fails (${printable(error.reason)}): ${shortened(error.message, detail)}`]
    : complete
      ? []
      : ["This plan is partial: the mission goes on after it, and any further writes make another plan."];
  return [
    ...lines,
    ...(writes.length > 0 ? ["Writes, in the program's order:", ...writeLines(plan, detail), ""] : []),
    ...(between.length > 0
      ? [
          "These reads follow a held write. They are made again once it is sent, and a write that then differs is held:",
          ...between,
          "",
        ]
      : []),
    `Plan: ${totalsOf(writes)}.`,
    ...ending,
  ];
}

export const applyAdvice = (id: string): string[] => [
  `To apply it now:          ${suggested("plans", "apply", id)}`,
  `To leave it to a worker:  ${suggested("plans", "approve", id)}`,
  `To reject it:             ${suggested("plans", "reject", id)}`,
];

/** A stored plan, with where it came from and what has become of it. */
export function storedPlanLines(plan: Plan, detail: Detail): string[] {
  const { decision, programs } = plan;
  const fields = {
    state: plan.state,
    mission: `${plan.mission} (${plan.subject})`,
    tenant: plan.tenant,
    input: toJson(plan.input),
    made: timeText(plan.createdAt),
    decided: decision && `${timeText(decision.at)} by ${decision.by}${decision.asRecorded ? ", as recorded" : ""}`,
    note: decision?.note,
    outcome: plan.outcome?.status,
    next: plan.next,
  };
  return [
    plan.id,
    ...Object.entries(fields).flatMap(([name, text]) => (text ? `  ${name.padEnd(8)} ${shortened(text, detail)}` : [])),
    "",
    ...programs.flatMap((program, index) => [
      programs.length > 1 ? `Program ${index + 1}:` : "Program:",
      ...programLines(program, detail),
      "",
    ]),
    ...planLines(plan, detail),
  ];
}
