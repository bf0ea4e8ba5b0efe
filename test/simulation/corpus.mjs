// The simulator's programs as a corpus. Each is recorded through its story's failed reads and declines, and then put to
// `corpus compare`: as it was, and changed in ways whose writes are found by running them live.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { VirtualClock } from "./clock.mjs";
import { statementsIn, writerOf } from "./program.mjs";
import { seeded } from "./random.mjs";
import { scheduleOf } from "./schedule.mjs";
import { makeStory } from "./story.mjs";
import { ACCOUNTS, TOOL_NAMES, toolsFor, World } from "./world.mjs";

/** Each gives the source of a changed program. */
const CHANGES = {
  mended: (program, random) =>
    writerOf({ mended: random.pick(statementsIn(program).filter(({ kind }) => kind === "write"))?.order }).program(
      program,
    ),
  dropped: (program, random) => writerOf({}).program(program.toSpliced(random.between(0, program.length - 1), 1)),
  swapped(program, random) {
    const at = random.between(0, program.length - 2);
    return writerOf({}).program(program.toSpliced(at, 2, program[at + 1], program[at]));
  },
};

/** In no order, and without the references that a program makes up. */
const writesIn = ({ log }) =>
  JSON.stringify(
    log.flatMap(({ kind, tool, order, cents }) => (kind === "write" ? `${tool} ${order} ${cents}` : [])).sort(),
  );

/** Records the missions of as many seeds as it takes, and counts what the comparisons say. */
export async function compareSimulated(library, missions, from = 1) {
  const scratch = mkdtempSync(join(tmpdir(), "onceover-simulated-corpus-"));
  const run = { story: {} };
  const main = ({ system, messages }) => {
    const child = run.children.find(({ task }) => `${system}${messages[0].content}`.includes(`Do ${task}.`));
    return `\`\`\`clojure\n${child ? writerOf({}).program(child.blocks[0]) : run.source}\n\`\`\``;
  };
  const rt = await library.createRuntime({
    store: join(scratch, "store"),
    tools: toolsFor(library, () => run),
    agents: { clerk: library.agent({ prompt: "Settle these orders.", tools: TOOL_NAMES }) },
    models: { main },
  });
  const report = { recorded: 0, ownNotPassed: [], changed: 0, changedButPassed: [] };
  try {
    for (let seed = from; report.recorded < missions; seed++) {
      const { program, events } = makeStory(seed, { canWait: false });
      const input = { accounts: ACCOUNTS, orders: statementsIn(program).flatMap(({ order }) => order ?? []) };
      const failures = events.filter(({ kind }) => kind === "decline" || kind === "failed-read");
      run.children = statementsIn(program).filter(({ task }) => task);
      // A changed program must differ by its change, and not by its luck.
      rt.host.newSeed = () => String(seed);
      const live = async (name, source) => {
        const world = new World({ due: scheduleOf(failures), clock: new VirtualClock(), library });
        Object.assign(run, { world, source });
        const { status } = await rt.runOutcome("clerk", input, { mission: name, tenant: `${seed} ${name}` });
        return { status, writes: writesIn(world) };
      };
      const folder = join(scratch, String(seed));
      const passes = async () => (await rt.corpus.compare(folder, { model: "main" })).missions[0].trials[0];

      const original = await live("original", writerOf({}).program(program));
      if (original.status !== "returned") continue;
      const { refused } = await rt.corpus.add(folder, { mission: "original", tenant: `${seed} original` });
      const own = refused[0] ? { why: refused[0].reason } : await passes();
      report.recorded++;
      if (own.verdict !== "passed") report.ownNotPassed.push({ seed, why: own.why });
      for (const [name, change] of refused[0] ? [] : Object.entries(CHANGES)) {
        if ((await live(name, change(program, seeded(seed)))).writes === original.writes) continue;
        report.changed++;
        if ((await passes()).verdict === "passed") report.changedButPassed.push({ seed, name });
      }
    }
    return report;
  } finally {
    await rt.close();
    rmSync(scratch, { recursive: true, force: true });
  }
}
