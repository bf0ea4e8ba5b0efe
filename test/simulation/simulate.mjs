import { makeStory } from "./story.mjs";

/** While one story waits for the sandbox, the host works on the others. */
const AT_ONCE = 32;

const noVerdicts = () => ({ same: 0, rejected: 0, stopped: 0, different: 0 });

/** Plays a range of seeds. Gives the verdicts' counts, and the seeds that differed or stopped, lowest first. */
export async function simulate(play, { from, seeds }) {
  const report = { unchanged: noVerdicts(), changed: noVerdicts(), different: [], stopped: [] };
  let next = from;
  async function lane() {
    while (next < from + seeds) {
      const seed = next++;
      const story = makeStory(seed);
      const result = await play(story);
      const { verdict, reason, log } = result;
      const programs = log.some(({ edit }) => edit) ? "changed" : "unchanged";
      report[programs][verdict]++;
      report[verdict]?.push({ seed, reason, programs, ...(verdict === "different" && { result }) });
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  for (const list of [report.different, report.stopped]) list.sort((a, b) => a.seed - b.seed);
  return report;
}

export const totalOf = (verdicts) => Object.values(verdicts).reduce((total, count) => total + count);
