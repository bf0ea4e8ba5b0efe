import { type Command, Option } from "commander";
import type { ExportFilter } from "../../../api/ledger.ts";
import { LedgerApi, WRITE_STATES } from "../../../api/ledger.ts";
import { PlanApi } from "../../../api/plans.ts";
import { toJson } from "../../../data/json.ts";
import type { Database } from "../../../ledger/database.ts";
import { redactedRow } from "../../../ledger/stored-secrets.ts";
import { adviceOn } from "../../../ledger/writes/doubts.ts";
import type { Row } from "../../../ledger/writes/rows.ts";
import { jsonOrFile } from "../flags.ts";
import { redactedEach } from "../redacted.ts";
import {
  addFilterFlags,
  addListFlags,
  addPeriodFlags,
  brief,
  type ListFlags,
  operator,
  printFields,
  printList,
  withDatabase,
} from "../store.ts";
import { suggested } from "../suggested.ts";
import { emit, emitJson, tell, timeText } from "../terminal.ts";

interface Flags {
  by?: string;
  json?: boolean;
}

const stateText = ({ state, contradicted }: Row): string => (contradicted ? `${state}, CONTRADICTED` : state);

async function printRow(database: Database, stored: Row, { json }: Flags): Promise<void> {
  const [row] = await redactedEach(database, [stored], redactedRow);
  if (json) return emitJson(row);
  printFields({
    id: row.id,
    state: stateText(row),
    tool: row.tool,
    mission: row.mission,
    tenant: row.tenant,
    args: row.prunedAt ? "(pruned)" : toJson(row.args),
    key: row.key,
    plan: row.plan,
    "idempotency key": row.idempotencyKey,
    sent: row.sentAt === undefined ? undefined : timeText(row.sentAt),
    result: row.result === undefined ? undefined : toJson(row.result),
    message: row.message,
    history: row.history.map(({ at, by, what }) => `${timeText(at)} ${what} by ${by}`).join("; ") || undefined,
  });
  if (row.state === "in-doubt") tell(adviceOn(row, database));
  else if (row.contradicted)
    tell(
      `Its tool reported the opposite of a ruling. Put things right with its service, then resolve ${row.id} again.`,
    );
}

const addSearchFlags = (command: Command): Command =>
  addPeriodFlags(command)
    .option("--tool <name>", "only of this tool")
    .option("--key <key>", "only under this business key or idempotency key")
    .option("--search <text>", "only with this key, or this id in its arguments");

type ExportFlags = ExportFilter & { format?: "jsonl" | "csv"; out?: string };

function defineExport(command: Command): void {
  addSearchFlags(addFilterFlags(command, [...WRITE_STATES, "omitted"]))
    .description("write the audit trail: each write with its mission, plan, approvers and rulings")
    .option("--out <file>", "a file to create, in place of stdout")
    .addOption(new Option("--format <format>", "in place of the file's extension").choices(["jsonl", "csv"]))
    .action(({ format, out, ...filter }: ExportFlags) =>
      withDatabase(command, async (database) => {
        const { writeAudit } = await import("../audit-output.ts");
        const count = await writeAudit(new LedgerApi(database).export(filter), format, out);
        if (out !== undefined) tell(`Writes exported to ${out}: ${count}`);
      }),
    );
}

export default function define(command: Command): void {
  addSearchFlags(addListFlags(command.command("list").description("list or search writes"), WRITE_STATES)).action(
    (flags: ListFlags<(typeof WRITE_STATES)[number]>) =>
      withDatabase(command, (database) =>
        printList(
          flags,
          async (filter) => redactedEach(database, await new LedgerApi(database).list(filter), redactedRow),
          {
            ID: (row) => row.id,
            STATE: stateText,
            TOOL: (row) => row.tool,
            TENANT: (row) => row.tenant ?? "",
            MISSION: (row) => row.mission,
            ARGS: (row) => (row.prunedAt ? "(pruned)" : brief(row.args)),
          },
        ),
      ),
  );

  defineExport(command.command("export"));

  command
    .command("reindex")
    .description("index every write afresh for searching")
    .option("--secret <names>", "fields to leave out, besides the secret ones", (names) => names.split(","))
    .action(({ secret }: { secret?: string[] }) =>
      withDatabase(command, async (database) =>
        emit(`writes indexed afresh: ${await new LedgerApi(database).reindex({ secret })}`),
      ),
    );

  const about = (name: string, description: string): Command =>
    command.command(name).description(description).argument("<id>", "a write's id").option("--json", "print JSON");

  about("show", "show a write and its history").action((id: string, flags: Flags) =>
    withDatabase(command, async (database) => {
      const row = await new LedgerApi(database).get(id);
      if (!row) throw new Error(`There is no write ${id} in the ledger.`);
      await printRow(database, row, flags);
    }),
  );

  about("resolve", "say whether a write in doubt happened")
    .addOption(new Option("--done <json|file>", "it happened, and this is its result").conflicts("notDone"))
    .option("--not-done", "it did not happen, and never will")
    .addOption(
      new Option("--fresh-key", "with --not-done: send it again under a new idempotency key").conflicts("done"),
    )
    .option("--by <name>", "who is ruling (default: your user name)")
    .action((id: string, flags: Flags & { done?: string; notDone?: true; freshKey?: true }) =>
      withDatabase(command, async (database) => {
        if (flags.done === undefined && !flags.notDone) throw new Error("Give --done RESULT_JSON or --not-done.");
        const ruling =
          flags.done === undefined
            ? ({ notDone: true, freshKey: flags.freshKey } as const)
            : { done: await jsonOrFile("--done", flags.done) };
        const row = await new LedgerApi(database).resolve(id, ruling, { by: operator(flags.by) });
        await printRow(database, row, flags);
        const plan = row.plan === undefined ? undefined : await new PlanApi(database).get(row.plan);
        const byPlan = plan?.state === "approved" ? `, or run: ${suggested("plans", "apply", plan.id)}` : ".";
        tell(`Run the mission ${row.mission} again to resume it${byPlan}\nIf it was submitted, a worker does that.`);
      }),
    );

  about("release", "free the key of a write that is done, so that it can be made once more")
    .option("--by <name>", "who is releasing it (default: your user name)")
    .action((id: string, flags: Flags) =>
      withDatabase(command, async (database) =>
        printRow(database, await new LedgerApi(database).release(id, { by: operator(flags.by) }), flags),
      ),
    );
}
