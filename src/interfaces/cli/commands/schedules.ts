import type { Command } from "commander";
import { listSchedules } from "../../../cluster/schedules/record.ts";
import { withDatabase } from "../store.ts";
import { emit, emitJson, table, tell, timeText } from "../terminal.ts";

export default function define(command: Command): void {
  command
    .command("list", { isDefault: true })
    .description("list the schedules that workers have run, with the last and the next tick of each")
    .option("--json", "print JSON")
    .action(({ json }: { json?: boolean }) =>
      withDatabase(command, async (database) => {
        const all = await listSchedules(database);
        if (json) return emitJson(all);
        if (all.length === 0) return tell("There are none. A schedule is listed once a worker has started with it.");
        const cells = all.map((one) => [
          one.id,
          one.cron,
          one.timezone,
          one.agent,
          timeText(one.next),
          one.last?.mission ?? "",
        ]);
        emit(table(["SCHEDULE", "CRON", "TIMEZONE", "AGENT", "NEXT", "LAST MISSION"], cells));
      }),
    );
}
