import type { Command } from "commander";
import { VoteApi } from "../../../api/votes.ts";
import { missionKey, missions } from "../../../ledger/missions.ts";
import { storedSecrets } from "../../../ledger/stored-secrets.ts";
import { shellWord } from "../../../ledger/stores/flag.ts";
import { withStoredRuntime } from "../config.ts";
import { wholeNumber } from "../flags.ts";
import type { Detail } from "../plan-text.ts";
import { redactedTally } from "../redacted.ts";
import { report } from "../report.ts";
import { operator, withDatabase } from "../store.ts";
import { emit, emitJson, tell } from "../terminal.ts";
import { groupLines, pickAdvice, tallyLine } from "../vote-text.ts";

interface Flags extends Detail {
  tenant?: string;
  by?: string;
  queue?: boolean;
  json?: boolean;
}

export default function define(command: Command): void {
  const about = (name: string, description: string): Command =>
    command
      .command(name)
      .description(description)
      .argument("<mission>", "a mission's id")
      .option("--tenant <name>", "the mission's tenant")
      .option("--full", "shorten nothing")
      .option("--json", "print JSON");

  about("show", "show a mission's rounds, their groups and their programs").action((mission: string, flags: Flags) =>
    withDatabase(command, async (database) => {
      const record = (await database.get(missions, missionKey(mission, flags.tenant)))?.value;
      if (!record) throw new Error(`There is no mission ${mission}.`);
      const secrets = await storedSecrets(database, record);
      const tallies = (await new VoteApi(database).list(mission, flags)).map((one) => redactedTally(one, secrets));
      if (flags.json) return emitJson(tallies);
      if (tallies.length === 0) return tell("It has held no vote.");
      emit(tallies.flatMap((tally) => [tallyLine(tally), ...groupLines(tally, flags)]).join("\n"));
      if (record.state === "diverged") tell(pickAdvice(mission, flags.tenant));
    }),
  );

  about("pick", "pick a group of a diverged mission, and take the mission on from there")
    .argument("<group>", "the group's number", wholeNumber(0, 999))
    .option("--by <name>", "who is picking (default: your user name)")
    .option("--queue", "leave the mission to a worker, which needs only the store")
    .action((mission: string, group: number, flags: Flags) => {
      const choice = { by: operator(flags.by), tenant: flags.tenant };
      if (!flags.queue)
        return withStoredRuntime(command, async ({ votes, host }) =>
          report(await votes.pick(mission, group, choice), {
            ...flags,
            host,
            toGoOn: `repeat the command that began it, with --mission ${shellWord(mission)}`,
          }),
        );
      return withDatabase(command, async (database) => {
        await new VoteApi(database).pick(mission, group, choice);
        tell(`Group ${group} is picked, and the mission ${mission} is queued.`);
      });
    });
}
