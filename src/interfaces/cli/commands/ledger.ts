import { type Command, Option } from "commander";
import { LedgerApi, WRITE_STATES } from "../../../api/ledger.ts";
import { toJson } from "../../../data/json.ts";
import type { Redactor } from "../../../data/redactor.ts";
import type { Database } from "../../../ledger/database.ts";
import { adviceOn } from "../../../ledger/writes/doubts.ts";
import type { Row } from "../../../ledger/writes/rows.ts";
import { jsonOrFile } from "../flags.ts";
import { redactedEach } from "../redacted.ts";
import { addListFlags, brief, type ListFlags, operator, printFields, printList, withDatabase } from "../store.ts";
import { emitJson, tell, timeText } from "../terminal.ts";

interface Flags {
  by?: string;
  json?: boolean;
}

function redactedRow({ given = null, ...row }: Row, secrets: Redactor): Row {
  const parts = [row.args, row.result ?? null, row.key ?? null, row.message ?? null, given];
  const [args, result, key, message] = secrets.withinCall(parts);
  const texts = { key: key ?? undefined, message: message ?? undefined } as Pick<Row, "key" | "message">;
  return { ...row, args, result: row.result === undefined ? undefined : result, ...texts };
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

export default function define(command: Command): void {
  addListFlags(command.command("list").description("list writes"), WRITE_STATES).action(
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
    .option("--by <name>", "who is ruling (default: your user name)")
    .action((id: string, flags: Flags & { done?: string; notDone?: true }) =>
      withDatabase(command, async (database) => {
        if (flags.done === undefined && !flags.notDone) throw new Error("Give --done RESULT_JSON or --not-done.");
        const ruling =
          flags.done === undefined ? ({ notDone: true } as const) : { done: await jsonOrFile("--done", flags.done) };
        const row = await new LedgerApi(database).resolve(id, ruling, { by: operator(flags.by) });
        await printRow(database, row, flags);
        tell(`Run the mission ${row.mission} again to resume it. If it was submitted, a worker does that.`);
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
