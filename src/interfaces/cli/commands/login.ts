import type { Command } from "commander";
import { didYouMean } from "../../../data/suggest.ts";
import { logIn } from "../../../tools/upstreams/mcp/login.ts";
import { checkUpstream } from "../../../tools/upstreams/options.ts";
import { loadConfig } from "../config.ts";
import { exitWhenDone } from "../lifetime.ts";
import { tell } from "../terminal.ts";

export default function define(command: Command): void {
  command.argument("<upstream>", "the name of an MCP server that has a url").action(async (name: string) => {
    exitWhenDone();
    const upstreams = new Map(Object.entries((await loadConfig(command)).upstreams ?? {}));
    const options = upstreams.get(name);
    if (!options) throw new Error(`The config has no upstream ${name}.${didYouMean(name, [...upstreams.keys()])}`);
    checkUpstream(name, options);
    if (!("url" in options))
      throw new Error(`${name} is not an MCP server with a url, so there is no signing in to it.`);
    const file = await logIn(name, options, (page) =>
      tell(`Open this page in a browser on this machine:\n\n${page}\n`),
    );
    tell(`Signed in to ${name}. Its tokens are in ${file}.`);
  });
}
