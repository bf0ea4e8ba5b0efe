import type { Command } from "commander";
import { type RuntimeSkillApi, SkillApi } from "../../../api/skills.ts";
import type { BenchOptions } from "../../../evaluation/skills/bench.ts";
import { skillFile } from "../../../evaluation/skills/folder.ts";
import type { MineOptions } from "../../../evaluation/skills/mine.ts";
import {
  releaseInForce,
  SKILL_STATES,
  type Skill,
  SkillError,
  type SkillState,
} from "../../../evaluation/skills/skill.ts";
import { readText } from "../../../files/source.ts";
import { loadStoredConfig, withRuntime, withStoredRuntime } from "../config.ts";
import { positiveInteger } from "../flags.ts";
import { evidenceText, SKILL_COLUMNS, skillText } from "../skill-text.ts";
import { addListFlags, type ListFlags, operator, printList, withDatabase } from "../store.ts";
import { emit, emitJson, printableLines, table, tell } from "../terminal.ts";

const REFUSED_EXIT = 1;

interface Flags {
  json?: boolean;
  by?: string;
}

/** By its id, or by a name that only it has. */
async function find(api: SkillApi, wanted: string): Promise<Skill> {
  const byId = await api.get(wanted);
  const found = byId ? [byId] : (await api.list()).filter(({ name }) => name === wanted);
  if (found.length === 1) return found[0];
  const ids = found.map(({ id }) => id).join(", ");
  throw new Error(ids ? `Several skills are named ${wanted}. Give one of: ${ids}` : `There is no skill ${wanted}.`);
}

export default function define(command: Command): void {
  const about = (name: string, description: string): Command =>
    command
      .command(name)
      .description(description)
      .argument("<skill>", "a skill's id or name")
      .option("--json", "print JSON");

  /** Makes a change, and says what is then in force. */
  const change = async (
    wanted: string,
    { json }: Flags,
    make: (api: RuntimeSkillApi, id: string) => Promise<Skill>,
  ) => {
    const config = await loadStoredConfig(command);
    try {
      const skill = await withRuntime(config, async ({ skills }) => make(skills, (await find(skills, wanted)).id));
      const release = releaseInForce(skill);
      const where = release
        ? `version ${release.version} is in ${skillFile(config.skills as string, skill.name)}`
        : "no version is in force";
      if (json) emitJson(skill);
      else emit(printableLines(`${skill.name} is ${skill.state}: ${where}`));
    } catch (error) {
      if (!(error instanceof SkillError)) throw error;
      tell(`refused: ${error.message}`);
      process.exitCode = REFUSED_EXIT;
    }
  };

  command
    .command("mine")
    .description("find the helpers that recur across missions that returned, and count the uses of skills")
    .option("--min-missions <number>", "how many must have written a helper (default: 3)", positiveInteger)
    .option("--tenant <name>", "only this tenant's missions")
    .option("--across-tenants", "count different tenants' missions together")
    .option("--json", "print JSON")
    .action(({ json, ...options }: MineOptions & Flags) =>
      withStoredRuntime(command, async ({ skills }) => {
        const mined = await skills.mine(options);
        if (json) return emitJson(mined);
        const rows = mined.skills.map((skill) => Object.values(SKILL_COLUMNS).map((cell) => cell(skill)));
        if (rows.length > 0) emit(table(Object.keys(SKILL_COLUMNS), rows));
        for (const { name, reason } of mined.skipped) tell(`${name} cannot be a skill. ${reason}`);
        tell(`missions searched: ${mined.missions}, skills found: ${rows.length}`);
      }),
    );

  addListFlags(command.command("list").description("list skills"), SKILL_STATES).action(
    (flags: ListFlags<SkillState>) =>
      withDatabase(command, (database) =>
        printList(flags, (filter) => new SkillApi(database).list(filter), SKILL_COLUMNS),
      ),
  );

  about("show", "show a skill's source, where it came from, and its evidence")
    .option("--source", "print only its source")
    .action((wanted: string, { json, source }: Flags & { source?: boolean }) =>
      withDatabase(command, async (database) => {
        const skill = await find(new SkillApi(database), wanted);
        if (json) emitJson(skill);
        else emit(printableLines(source ? skill.source : skillText(skill)));
      }),
    );

  about("edit", "replace a skill's source, which then needs a new benchmark")
    .argument("<file>", "the new source")
    .action(async (wanted: string, file: string, flags: Flags) => {
      const source = await readText(file);
      await change(wanted, flags, (api, id) => api.edit(id, source));
    });

  about("bench", "try a skill against the incumbent preludes on a corpus; no tool is called")
    .argument("<corpus>", "a folder of recordings")
    .option("--model <alias>", "also have this model run the corpus, with the skill and without")
    .option("--runs <number>", "of each mission (default: 1)", positiveInteger)
    .action(
      (wanted: string, corpus: string, { json, ...options }: Omit<BenchOptions, "corpus"> & Flags, bench: Command) =>
        withStoredRuntime(bench, async ({ skills }) => {
          const evidence = await skills.bench((await find(skills, wanted)).id, { ...options, corpus });
          if (json) emitJson(evidence);
          else emit(printableLines(evidenceText(evidence)));
          if (evidence.objections.length > 0) process.exitCode = REFUSED_EXIT;
        }),
    );

  about("promote", "write a skill as a prelude, which new missions are offered")
    .requiredOption("--by <name>", "the person who has reviewed it")
    .action((wanted: string, flags: Flags) =>
      change(wanted, flags, (api, id) => api.promote(id, { by: flags.by as string })),
    );

  about("deprecate", "take a skill out of prompts; programs that call it still run")
    .option("--by <name>", "who is deprecating it (default: your user name)")
    .option("--reason <text>", "kept in its file")
    .action((wanted: string, flags: Flags & { reason?: string }) =>
      change(wanted, flags, (api, id) => api.deprecate(id, { by: operator(flags.by), reason: flags.reason })),
    );

  about("rollback", "put the version before in force, or none")
    .option("--by <name>", "who is rolling it back (default: your user name)")
    .action((wanted: string, flags: Flags) =>
      change(wanted, flags, (api, id) => api.rollback(id, { by: operator(flags.by) })),
    );
}
