// The ways in which a story's program is run. `jobs(run)` gives the story's missions, which are taken to their ends in
// turn. A job's `start(options)` runs its mission, the first time and at each retry.
import { CANDIDATES } from "./model.mjs";
import { statementsIn, writerOf } from "./program.mjs";
import { ACCOUNTS, TOOL_NAMES } from "./world.mjs";

const MISSION = "mission";
/** Every candidate writes the story's program. They are split by a comparison under which no two values agree. */
const VOTES = { agreed: { n: CANDIDATES }, split: { n: CANDIDATES, compare: () => false } };

const inputOf = ({ program }) => ({
  accounts: ACCOUNTS,
  orders: statementsIn(program).flatMap(({ order }) => order ?? []),
});

const writerFor = ({ catchesAll }) => writerOf({ catchesAll });

export const agentsFor = ({ agent }) => ({ clerk: agent({ prompt: "Settle these orders.", tools: TOOL_NAMES }) });

export const DRIVERS = {
  eval: {
    weight: 2,
    jobs({ story, tenant }) {
      const [source, data] = [writerFor(story).program(story.program), inputOf(story)];
      return [{ start: (runtime, options) => runtime.eval(source, { ...options, tenant, mission: MISSION, data }) }];
    },
  },

  workflow: {
    weight: 2,
    jobs({ story, tenant, library }) {
      const workflow = library.agent({ program: writerFor(story).program(story.program), tools: TOOL_NAMES });
      const start = (runtime, options) =>
        runtime.runOutcome(workflow, inputOf(story), { ...options, tenant, mission: MISSION });
      return [{ start }];
    },
  },

  agent: {
    weight: 5,
    jobs({ story, tenant, library }) {
      const candidates = story.vote && { ...VOTES[story.vote], ...(story.start && { start: story.start }) };
      const start = (runtime, options) => {
        const once = (attempt) =>
          runtime.runOutcome("clerk", inputOf(story), { ...options, tenant, candidates, ...attempt });
        return story.withRetry
          ? library.withRetry(once, { mission: MISSION, baseDelayMs: 0 })
          : once({ mission: MISSION });
      };
      return [{ start }];
    },
  },

  session: {
    weight: 1,
    jobs({ story, tenant, host, onEnd }) {
      const session = host.runtime.session({ tenant, data: inputOf(story), dryRun: story.dryRun });
      onEnd.push(() => session.close());
      return writerFor(story)
        .programs(story.program)
        .map(({ source, isAbandoned }) => ({ isAbandoned, start: () => session.eval(source) }));
    },
  },
};
