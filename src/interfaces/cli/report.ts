import { toJson } from "../../data/json.ts";
import { Redactor } from "../../data/redactor.ts";
import type { Host } from "../../engine/host.ts";
import type { Outcome } from "../../ledger/outcome.ts";
import { storedSecrets } from "../../ledger/stored-secrets.ts";
import { shellWord } from "../../ledger/stores/flag.ts";
import { excerpt, type Program } from "./excerpt.ts";
import { EXIT_CODES } from "./exit-codes.ts";
import { applyAdvice, callLines, type Detail, planLines } from "./plan-text.ts";
import { redactedOutcome } from "./redacted.ts";
import { emitJson, printable, tell } from "./terminal.ts";
import { groupLines, pickAdvice, tallyLine } from "./vote-text.ts";
import { waitText } from "./wait-text.ts";

export interface Showing extends Detail {
  json?: boolean | undefined;
  tenant?: string | undefined;
  /** How to continue a mission that stopped, for a command that has no `--mission`. */
  toGoOn?: string;
  host: Pick<Host, "database" | "secrets">;
}

const callLine = ({ tool, args }: { tool: string; args: unknown }): string => printable(`${tool} ${toJson(args)}`);

/** What happened, for any outcome but a value, and what to do next. */
function account(
  outcome: Exclude<Outcome, { status: "returned" }>,
  showing: Showing,
  program: Program | undefined,
): string[] {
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
        `planned: ${outcome.plan.id} waits for approval.`,
        "",
        ...planLines(outcome.plan, showing),
        ...applyAdvice(outcome.plan.id),
      ];
    case "diverged":
      return [
        "diverged: no group of candidates had a quorum.",
        "",
        ...(outcome.votes ?? []).slice(-1).flatMap((tally) => groupLines(tally, showing)),
        pickAdvice(outcome.mission, showing.tenant),
      ];
    case "waiting":
      return [
        `waiting: ${waitText(outcome)}. A worker goes on with it, or run this again with --mission ${shellWord(outcome.mission)}`,
      ];
    case "cancelled":
      return ["cancelled"];
  }
}

/** A mission that has not written, planned or voted has no arguments to show, and may have touched no store. */
async function secretsOf({ mission, effects, status, votes }: Outcome, { host, tenant }: Showing): Promise<Redactor> {
  const showsCalls = effects.length > 0 || status === "planned" || votes !== undefined;
  const byName = new Redactor(host.secrets);
  // An outcome must be printed even when it says that the store is away.
  return showsCalls ? storedSecrets(host.database, { mission, tenant }, host.secrets).catch(() => byName) : byName;
}

/** Prints an outcome. `program` lets an error show its line. */
export async function show(given: Outcome, showing: Showing, program?: Program): Promise<void> {
  const outcome = redactedOutcome(given, await secretsOf(given, showing));
  if (outcome.output) tell(outcome.output.trimEnd());
  if (showing.json) emitJson(outcome);
  else showAsText(outcome, showing, program);
}

function showAsText(outcome: Outcome, showing: Showing, program: Program | undefined): void {
  for (const tally of outcome.votes ?? []) tell(tallyLine(tally));
  const unsent = outcome.effects.filter(({ state }) => state === "unsent");
  if (unsent.length > 0)
    tell(
      [
        "Approved, but not asked for again and so not sent:",
        ...unsent.flatMap((write) => callLines("-", write, showing)),
      ].join("\n"),
    );
  if (outcome.status === "returned") emitJson(outcome.value);
  else tell(account(outcome, showing, program).join("\n"));
}

/** Prints an outcome and sets the exit code for its status. */
export async function report(outcome: Outcome, flags: Showing, program?: Program): Promise<void> {
  process.exitCode = EXIT_CODES[outcome.status];
  await show(outcome, flags, program);
  const made = outcome.effects.filter(({ state }) => state === "done").length;
  const { toGoOn = `use --mission ${shellWord(outcome.mission)}` } = flags;
  // Running the command again under a new id would be new work, and would make them again.
  if (made > 0 && !["returned", "planned", "waiting"].includes(outcome.status) && !flags.json)
    tell(`Writes already made: ${made}. To go on without repeating them, ${toGoOn}`);
}
