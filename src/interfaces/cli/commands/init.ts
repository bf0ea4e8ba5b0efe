import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import { packageFile } from "../../../package-file.ts";
import { CONFIG_NAMES } from "../config-names.ts";
import { tell } from "../terminal.ts";

const STARTER = packageFile("templates/starter/onceover.config.ts");

interface Start {
  config: string;
  /** What to do next. */
  advice: string;
}

const starter = (folder: string): Start => ({
  config: readFileSync(STARTER, "utf8"),
  advice: `Try${folder === "." ? "" : `, in ${folder}`}:
  onceover run collector --dry-run    # shows its writes and makes none
  onceover run collector              # makes them
  onceover run collector              # repeats none of them`,
});

async function fromMcp(file: string, path: string): Promise<Start> {
  const [{ readClientFile }, { importMcpServers }] = await Promise.all([
    import("../mcp-file.ts"),
    import("../mcp-import.ts"),
  ]);
  const { config, upstreams, variables, skipped, leftOut } = importMcpServers(await readClientFile(file));
  const onceover = {
    command: "npx",
    args: ["onceover", "mcp", "--config", resolve(path)],
  };
  const advice = [
    `Imported: ${upstreams.join(", ")}.`,
    ...skipped.map((why) => `Skipped ${why}.`),
    ...leftOut.map((what) => `Left out ${what}.`),
    ...(variables.size > 0
      ? ["", 'What may be a secret was not copied. Set these under the "env" of the entry below:']
      : []),
    ...[...variables].map(([name, place]) => `  ${name}  (${place})`),
    "",
    "Every tool waits for approval, even one that only reads, until you give its upstream `trustHints: true`.",
    "",
    `Replace those servers in ${file} with:`,
    `  "onceover": ${JSON.stringify(onceover)}`,
  ];
  return { config, advice: advice.join("\n") };
}

export default function define(command: Command): void {
  command.option("--from-mcp <file>", "make its upstreams from a JSON file of mcpServers");
  command.argument("[folder]", "where to make it", ".").action(async (folder: string, flags: { fromMcp?: string }) => {
    const existing = CONFIG_NAMES.map((name) => join(folder, name)).find((path) => existsSync(path));
    if (existing) throw new Error(`${existing} already exists, and nothing was changed.`);
    const [config, ignore] = [join(folder, CONFIG_NAMES[0]), join(folder, ".gitignore")];
    const start = flags.fromMcp === undefined ? starter(folder) : await fromMcp(flags.fromMcp, config);
    mkdirSync(folder, { recursive: true });
    writeFileSync(config, start.config, { flag: "wx" });
    const hasIgnore = existsSync(ignore);
    if (!hasIgnore) writeFileSync(ignore, "node_modules/\n.onceover/\nreminders.log\n", { flag: "wx" });
    tell(`Made ${config}${hasIgnore ? ". Add .onceover/ to your .gitignore" : ` and ${ignore}`}.\n\n${start.advice}`);
  });
}
