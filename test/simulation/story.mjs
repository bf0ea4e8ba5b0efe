import { DRIVERS } from "./drivers.mjs";
import { EDITS } from "./model.mjs";
import { makeProgram, statementsIn, writerOf } from "./program.mjs";
import { seeded } from "./random.mjs";
import { makeEvents } from "./schedule.mjs";

/** A story is plain data: a program, how it is run, and what goes wrong. A setting that is off is left undefined. */
export function makeStory(seed, { canWait = true } = {}) {
  const random = seeded(seed);
  const sometimes = (share, value = true) => (random.chance(share) ? value : undefined);
  const driver = random.weighted(DRIVERS);
  const ofAgent = (share, value) => (driver === "agent" ? sometimes(share, value) : undefined);
  const edit = ofAgent(0.4, random.weighted(EDITS));
  const program = makeProgram(random, {
    rewritten: edit !== undefined,
    canWait: canWait && driver !== "session",
  });
  const writes = statementsIn(program).filter(({ kind }) => kind === "write");
  const approval = sometimes(0.35, random.pick([["pay"], ["refund", "ship", "book"], ["pay", "refund", "ship"]]));
  const story = {
    seed,
    driver,
    program,
    edit,
    mended: edit === "mend" ? random.pick(writes)?.order : undefined,
    /** After two refusals, the model leaves out what is done. */
    learns: edit && sometimes(0.6),
    catchesAll: edit ? undefined : sometimes(0.5),
    withRetry: ofAgent(0.4, true),
    vote: ofAgent(0.3, random.pick(["agreed", "split", "split"])),
    dryRun: sometimes(0.15),
    approval,
    /** The most cents that a policy approves with no person asked. */
    cap: approval && sometimes(0.35, random.between(60, 200)),
  };
  return {
    ...story,
    events: makeEvents(random, story),
    quota: sometimes(0.3),
    /** What the person does to one write of the first plan that they would approve. */
    amends: sometimes(0.3, { how: random.pick(["omission", "edit"]), which: random.between(0, 11) }),
    /** The person lets a plan that can expire do so, and then approves it. */
    dawdles: sometimes(0.05),
    /** Which of a vote's candidates start at once. */
    start: story.vote && sometimes(0.5, "quorum"),
  };
}

/** A story and what came of it, for a person to read. */
export function describeStory({ program, events, ...settings }, { log, verdict, reason }) {
  const writer = writerOf(settings);
  const children = statementsIn(program).filter(({ task }) => task);
  const line = ({ kind, ...fields }) => `  ${kind} ${JSON.stringify(fields)}`;
  return [
    `Settings: ${JSON.stringify(settings)}`,
    `Program:\n  ${writer.program(program).replaceAll("\n", "\n  ")}`,
    ...children.map(({ task, blocks }) => `  ;; ${task}: ${writer.block(blocks[0])}`),
    "Schedule:",
    ...events.map(line),
    "What happened:",
    ...log.map(line),
    `Verdict: ${verdict}${reason ? ` (${reason})` : ""}`,
  ].join("\n");
}
