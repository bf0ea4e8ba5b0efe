import { once } from "node:events";
import type { Command } from "commander";
import { createClient } from "../../../api/client.ts";
import { LOOPBACK } from "../../console/guard.ts";
import { readReviewers } from "../../console/reviewers.ts";
import { startConsole } from "../../console/server.ts";
import { portNumber } from "../flags.ts";
import { exitWhenDone } from "../lifetime.ts";
import { storeOf } from "../store.ts";
import { emit, tell } from "../terminal.ts";

interface Flags {
  port?: number;
  host: string;
  allowHost?: string[];
  reviewers?: string;
}

export default function define(command: Command): void {
  command
    .option("--port <port>", "the port to serve it on (default: any free one)", portNumber)
    .option("--host <address>", "the address to serve it on", "127.0.0.1")
    .option("--allow-host <names...>", "host names by which a proxy serves it")
    .option("--reviewers <file>", "who may use it, and how they sign in (default: whoever has its link)")
    .action(async ({ port, host, allowHost, reviewers: file }: Flags) => {
      exitWhenDone();
      const reviewers = file === undefined ? undefined : await readReviewers(file);
      const client = await createClient({ store: await storeOf(command) });
      try {
        // A store that cannot be used is reported here, and not first in a browser.
        await client.overview.waiting();
        const token = process.env.ONCEOVER_CONSOLE_TOKEN || undefined;
        const secret = process.env.ONCEOVER_CONSOLE_SECRET || undefined;
        const served = await startConsole(client, { port, host, allowHosts: allowHost, token, reviewers, secret });
        const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
        const who = reviewers ? `It is open to the reviewers in ${file}.` : "Whoever has it can approve writes.";
        tell(`The console for ${client.overview.location} is at this link. ${who}`);
        if (!LOOPBACK.includes(host)) tell("It speaks plain HTTP, so put a proxy with TLS in front of it.");
        emit(served.link);
        await stopped;
        await served.close();
      } finally {
        await client.close();
      }
    });
}
