import { constants, copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { CONFIG_NAMES } from "../config-names.ts";
import { tell } from "../terminal.ts";

const STARTER = new URL("../../../templates/starter/onceover.config.ts", import.meta.url);

export default function define(command: Command): void {
  command.argument("[folder]", "where to make it", ".").action((folder: string) => {
    const existing = CONFIG_NAMES.map((name) => join(folder, name)).find((path) => existsSync(path));
    if (existing) throw new Error(`${existing} already exists, and nothing was changed.`);
    const [config, ignore] = [join(folder, CONFIG_NAMES[0]), join(folder, ".gitignore")];
    mkdirSync(folder, { recursive: true });
    copyFileSync(STARTER, config, constants.COPYFILE_EXCL);
    const hasIgnore = existsSync(ignore);
    if (!hasIgnore) writeFileSync(ignore, "node_modules/\n.onceover/\nreminders.log\n", { flag: "wx" });
    tell(`Made ${config}${hasIgnore ? ". Add .onceover/ to your .gitignore" : ` and ${ignore}`}.

Try${folder === "." ? "" : `, in ${folder}`}:
  onceover run collector --dry-run    # shows its writes and makes none
  onceover run collector              # makes them
  onceover run collector              # repeats none of them`);
  });
}
