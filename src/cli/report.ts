import { toJson } from "../data/json.ts";
import type { Outcome } from "../ledger/outcome.ts";
import { excerpt, type Program } from "./excerpt.ts";
import { EXIT_CODES } from "./exit-codes.ts";
import { emitJson, printable, tell } from "./terminal.ts";

const callLine = ({ tool, args }: { tool: string; args: unknown }): string => printable(`${tool} ${toJson(args)}`);

/** What happened, for any outcome but a value, and what to do next. */
function account(outcome: Exclude<Outcome, { status: "returned" }>, program: Program | undefined): string[] {
  switch (outcome.status) {
    case "subject-failure": {
      const { reason, message, line, column = 1 } = outcome.error;
      return [
        `${outcome.status} (${reason}): ${message}`,
        ...(program && line ? [excerpt(program, line, column)] : []),
      ];
    }
    case "provider-failure":
    case "runtime-failure":
      return [`${outcome.status} (${outcome.error.reason}): ${outcome.error.message}`];
    case "in-doubt":
      return [`in-doubt: ${outcome.message}`, ...outcome.rows.map((row) => `  ${row.id}  ${callLine(row)}`)];
    case "planned":
      return [
        `planned: these writes wait for approval${outcome.plan.complete ? "" : ", and more may follow them"}.`,
        ...outcome.plan.writes.map((write) => `  ${callLine(write)}`),
        `Make them with: onceover plans apply ${outcome.plan.id}`,
      ];
    case "diverged":
      return [`diverged: the candidates gave ${outcome.groups.length} answers, and none had a quorum. See --json.`];
    case "cancelled":
      return ["cancelled"];
  }
}

/** Prints an outcome. `program` lets an error show its line. */
export function show(outcome: Outcome, { json }: { json?: boolean | undefined } = {}, program?: Program): void {
  if (outcome.output) tell(outcome.output.trimEnd());
  if (json) emitJson(outcome);
  else if (outcome.status === "returned") emitJson(outcome.value);
  else tell(account(outcome, program).join("\n"));
}

/** Prints an outcome and sets the exit code for its status. */
export function report(outcome: Outcome, flags: { json?: boolean | undefined } = {}, program?: Program): void {
  process.exitCode = EXIT_CODES[outcome.status];
  show(outcome, flags, program);
  const made = outcome.effects.filter(({ state }) => state === "done").length;
  // Running the command again under a new id would be new work, and would make them again.
  if (made > 0 && outcome.status !== "returned" && outcome.status !== "planned" && !flags.json)
    tell(`Writes already made: ${made}. To go on without repeating them, use --mission ${outcome.mission}`);
}
