import type { Command } from "commander";
import { createClient } from "../../../api/client.ts";
import { jsonOrFile } from "../flags.ts";
import { exitWhenDone } from "../lifetime.ts";
import { operator, storeOf } from "../store.ts";
import { emit, emitJson } from "../terminal.ts";

interface Flags {
  data?: string;
  id?: string;
  by?: string;
  tenant?: string;
  json?: boolean;
}

const SAID = {
  stored: "stored",
  duplicate: "not stored: the mission has had a signal with this name and id",
  ended: "not stored: the mission has ended",
};

export default function define(command: Command): void {
  command
    .argument("<mission>", "a mission's id")
    .argument("<name>", "the name that it gives to wait/signal")
    .option("--data <json|file>", "what it is given, as JSON, a file that holds it, or - for stdin (default: true)")
    .option("--id <id>", "a second signal with this name and id is not stored")
    .option("--by <name>", "who is sending it (default: your user name)")
    .option("--tenant <name>", "its tenant, if it has one")
    .option("--json", "print JSON")
    .action(async (mission: string, name: string, { data, id, by, tenant, json }: Flags) => {
      exitWhenDone();
      const given = data === undefined ? undefined : await jsonOrFile("--data", data);
      const client = await createClient({ store: await storeOf(command) });
      const sent = await client
        .signal(mission, name, given, { id, tenant, by: operator(by) })
        .finally(() => client.close());
      if (sent.status === "ended") process.exitCode = 1;
      if (json) emitJson(sent);
      else emit(SAID[sent.status]);
    });
}
