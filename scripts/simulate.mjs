// Plays seeded stories against the runtime, and checks what reached the world. See docs/simulation.md.
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Command, InvalidArgumentError } from "commander";
import { startSimulator } from "../test/simulation/runner.mjs";
import { kindOf, shrink } from "../test/simulation/shrink.mjs";
import { simulate, totalOf } from "../test/simulation/simulate.mjs";
import { describeStory, makeStory } from "../test/simulation/story.mjs";

const SEEDS_LISTED = 8;

function whole(text) {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

const options = new Command("simulate")
  .option("--seeds <n>", "how many seeds to play", whole, 2000)
  .option("--from <seed>", "the first of them", whole, 1)
  .option("--seed <seed>", "plays one seed, and prints its story", whole)
  .option("--shrink", "with --seed, prints the smallest story that ends in the same way")
  .option("--library <file>", "the dist/index.js of another build")
  .parse()
  .opts();

// The stories cause the runtime's warnings on purpose.
process.removeAllListeners("warning");
const library = await import(options.library ? pathToFileURL(resolve(options.library)).href : "../dist/index.js");
const { play, close } = await startSimulator(library);

/** A race can end a story in another way when it is played again, so one that has been played is told as it `went`. */
async function tell(seed, shrinks, went) {
  const story = makeStory(seed);
  const played = { story, result: went ?? (await play(story)) };
  const told = shrinks ? await shrink(play, story, played.result) : played;
  console.log(`Seed ${seed}${shrinks ? ", shrunk" : ""}\n${describeStory(told.story, told.result)}\n`);
  return played.result.verdict === "different";
}

function list(title, found) {
  const groups = new Map();
  for (const one of found) {
    const name = `${kindOf(one)}, ${one.programs}`;
    if (!groups.get(name)?.push(one.seed)) groups.set(name, [one.seed]);
  }
  for (const [name, seeds] of groups)
    console.log(`${title} (${name}): ${seeds.length}, first at ${seeds.slice(0, SEEDS_LISTED).join(" ")}`);
}

async function survey() {
  const started = performance.now();
  const report = await simulate(play, options);
  const rate = Math.round(options.seeds / ((performance.now() - started) / 1000));
  if (report.different.length > 0) await tell(report.different[0].seed, true, report.different[0].result);
  list("Different", report.different);
  list("Stopped", report.stopped);
  for (const programs of ["unchanged", "changed"]) {
    const { same, rejected, stopped, different } = report[programs];
    const total = totalOf(report[programs]);
    console.log(
      `${total} ${programs} programs: ${same} the same, ${rejected} rejected by schedule, ` +
        `${stopped} stopped aloud (${((100 * stopped) / (total || 1)).toFixed(2)}%), ${different} different`,
    );
  }
  console.log(
    `${options.seeds} seeds from ${options.from}: ${report.different.length} differences, ${rate} seeds a second`,
  );
  return report.different.length > 0;
}

const differs = await (options.seed === undefined ? survey() : tell(options.seed, options.shrink));
await close();
process.exitCode = differs ? 1 : 0;
