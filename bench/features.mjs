import { FINANCE_JOBS } from "./finance-jobs.mjs";
import { LIBRARY_JOBS, repeat, rt } from "./library-jobs.mjs";
import { figure, median, printTable, timed } from "./measure.mjs";
import { WAY_IN_JOBS } from "./way-in-jobs.mjs";

// Features that no rival has, through each way in, at one size and at ten times it. ONLY=pattern picks jobs by name.
// A job is its smaller size, and a function that sets it up and gives the part that is timed.

const ROUNDS = 3;

async function measure(prepare, count) {
  const samples = [];
  await repeat(ROUNDS, async () => {
    const tidying = [];
    try {
      samples.push((await timed(await prepare(count, (tidy) => tidying.push(tidy)))).ms);
    } finally {
      for (const tidy of tidying) await tidy();
    }
  });
  return figure(median(samples));
}

async function features() {
  const table = [];
  for (const [name, [size, prepare]] of Object.entries({ ...LIBRARY_JOBS, ...WAY_IN_JOBS, ...FINANCE_JOBS }))
    if (name.match(process.env.ONLY ?? ""))
      table.push([name, figure(size), await measure(prepare, size), await measure(prepare, size * 10)]);
  printTable(["Work", "N", "Median ms", "At ten times N"], table);
  await rt.close();
}

export const sections = { features };
