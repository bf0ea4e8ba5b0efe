import { type Data, isDataMap } from "../../data/data.ts";
import { type Difference, differences } from "../../data/differences.ts";
import { toJson } from "../../data/json.ts";
import { UNKNOWN } from "../../engine/gate/partial-calls.ts";
import type { PlanChanges, PlannedWrite, PlanSummary } from "../../ledger/outcome.ts";
import type { Plan, Signoff } from "../../ledger/plans.ts";
import type { Path } from "../../lisp/protocol.ts";
import type { Reference } from "../../lisp/values/references.ts";
import { amountLines, cautionLines } from "./plan-totals.ts";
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

function referenceText(part: string | Reference): string {
  if (typeof part === "string") return toJson(part);
  if ("$str" in part) return part.$str.map(referenceText).join(" + ");
  return [`#${part.$pending}`, ...(part.path ?? [])].join(".");
}

/** As JSON, but with each reference bare, so that no text can pass for one. */
function referringText(value: Data, paths: Path[]): string {
  if (paths.length === 0) return toJson(value);
  if (paths[0].length === 0) return referenceText(value as Reference);
  const parts = Object.entries(value as object).map(([step, part]) => {
    const within = paths.filter(([first]) => String(first) === step).map((path) => path.slice(1));
    return (Array.isArray(value) ? "" : `${toJson(step)}:`) + referringText(part, within);
  });
  return Array.isArray(value) ? `[${parts}]` : `{${parts}}`;
}

/** Each argument is shortened by itself, so that a long one cannot push another out of sight. */
export function callLines(
  mark: string,
  { tool, args, key, references }: Pick<PlannedWrite, "tool" | "args" | "key" | "references">,
  detail: Detail,
): string[] {
  const referring = references?.map(([name, ...path]) => ({ name, path })) ?? [];
  const shown = (name: string, value: Data): string => {
    const paths = referring.filter((one) => one.name === name).map(({ path }) => path);
    return paths.length > 0 ? `${shortened(referringText(value, paths), detail)} ${UNKNOWN}` : valueText(value, detail);
  };
  const named = Object.entries(isDataMap(args) ? args : { args });
  if (key !== undefined && !named.some(([, value]) => value === key)) named.push(["idempotency-key", key]);
  const fields = named.map(
    ([name, value]) => `${/^[\w-]{1,60}$/.test(name) ? name : valueText(name, detail)} = ${shown(name, value)}`,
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

/** What is said under a write. */
function remarksOn(write: PlannedWrite, detail: Detail): string[] {
  const { summary, omitted, edited, caution, repeats, approvers, state } = write;
  const amount = summary?.amount === undefined ? "" : ` (${[summary.amount, summary.currency ?? []].flat().join(" ")})`;
  const because = omitted?.because === undefined ? "" : `, since it refers to #${omitted.because}`;
  const edits = edited ? differences(edited.from, write.args).map((one) => differenceLine(one, detail).trim()) : [];
  return [
    summary && `summary: ${shortened(summary.text + amount, detail)}`,
    write.undoable && "can be undone",
    approvers && `needs ${approvers} approvers`,
    omitted && `OMITTED by ${printable(omitted.by)}${because}`,
    edited && `EDITED by ${printable(edited.by)}: ${edits.join(", ")}`,
    repeats && `REPEAT of ${printable(repeats)}`,
    caution && `CAUTION: ${printable(caution.message)}`,
    state && !omitted && `state: ${state}`,
  ].flatMap((remark) => (remark ? `      ${remark}` : []));
}

/** Writes that come one after another from one line are listed under it. */
function writeLines({ writes, programs }: PlanSummary, detail: Detail): string[] {
  const sources = programs.map(linesOf);
  return writes.flatMap((write, index) => {
    const { program, line, agent } = write;
    const [call, ...fields] = callLines(write.omitted ? "-" : "+", write, detail);
    const lines = [
      `${`#${index}`.padStart(7)} ${call.trimStart()}`,
      ...[...fields, ...remarksOn(write, detail)].map((more) => `    ${more}`),
    ];
    const before = writes[index - 1];
    if (before?.program === program && before.line === line && before.agent === agent) return lines;
    const asker = agent === undefined ? "" : `agent ${shortened(agent, detail)}, `;
    if (line === 0) return [`  ${asker}in a function from an earlier turn:`, ...lines];
    const place = asker + (programs.length > 1 ? `program ${program + 1}, line ${line}` : `line ${line}`);
    return [`  ${place}: ${shortened(sources[program]?.[line - 1]?.trim() ?? "", detail)}`, ...lines];
  });
}

const differenceLine = ({ path, before, after }: Difference, detail: Detail): string =>
  `        ${path && `${shortened(path, detail)}: `}${valueText(before, detail)} -> ${valueText(after, detail)}`;

function changeLines({ reads, added, removed }: PlanChanges, caution: string | undefined, detail: Detail): string[] {
  if (reads.length === 0)
    return ["None of the last plan's writes was sent.", `  CAUTION: ${printable(caution ?? "")}`, ""];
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

function followingLines({ follows, changes }: PlanSummary, detail: Detail): string[] {
  if (!follows) return [];
  const { plan, by, note, added, removed } = follows;
  const differing = [
    ...(removed.length > 0 ? ["  Not sent then, and not asked for now:"] : []),
    ...firstOf(removed, SHOWN_READS, "write", detail, (write) => callLines("-", write, detail)),
    ...(added.length > 0
      ? [`  New in this plan: ${shortened(added.map((index) => `#${index}`).join(" "), detail)}`]
      : []),
  ];
  const said = note ? `, with the note: ${shortened(note, detail)}` : ".";
  return [`This follows ${plan}, which ${printable(by)} decided${said}`, ...(changes ? [] : differing), ""];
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
  const lines = [...followingLines(plan, detail), ...(changes ? changeLines(changes, plan.caution, detail) : [])];
  const kept = writes.filter(({ omitted }) => !omitted);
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
    `Plan: ${totalsOf(kept)}${kept.length < writes.length ? `, and ${writes.length - kept.length} omitted` : ""}.`,
    ...amountLines(writes),
    ...cautionLines(writes),
    ...(plan.approvers ? [`It needs ${plan.approvers} different approvers.`] : []),
    ...(plan.expiresAt ? [`Unless it is decided, it expires at ${timeText(plan.expiresAt)}.`] : []),
    ...ending,
  ];
}

export const applyAdvice = (id: string): string[] => [
  `To apply it now:          ${suggested("plans", "apply", id)}`,
  `To leave it to a worker:  ${suggested("plans", "approve", id)}`,
  `To reject it:             ${suggested("plans", "reject", id)}`,
];

const signoffsText = (signoffs: (Signoff & { state?: string })[] = []): string =>
  signoffs
    .map(
      ({ by, at, state, note }) => `${state ? `${state} by ` : ""}${by} at ${timeText(at)}${note ? ` (${note})` : ""}`,
    )
    .join(", ");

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
    approved: plan.approvers ? signoffsText(plan.approvals) : undefined,
    outdated: signoffsText(plan.superseded),
    late: signoffsText(plan.late),
    revision: plan.revision?.toString(),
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
