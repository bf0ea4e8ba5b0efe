// Runs of one mission tend to pass or fail together, so the mission is the unit, and each gives one rate.

export type Interval = [low: number, high: number];

const Z = 1.959964;
const T_OF_FEW = [12.706, 4.303, 3.182, 2.776];

/** The 97.5th percentile of Student's t: from a table, and then by its Cornish-Fisher series. */
const studentT = (freedom: number): number =>
  T_OF_FEW[freedom - 1] ?? Z + 2.372272 / freedom + 2.822499 / freedom ** 2 + 2.55585 / freedom ** 3;

export const mean = (values: readonly number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length;

function varianceOfMean(values: readonly number[]): number {
  const middle = mean(values);
  return mean(values.map((value) => (value - middle) ** 2)) / (values.length - 1);
}

/** Wilson's score interval, corrected for continuity. */
function wilson(rate: number, trials: number): Interval {
  const bound = (side: 1 | -1): number => {
    const shifted = rate + side / (2 * trials);
    if (shifted <= 0 || shifted >= 1) return side > 0 ? 1 : 0;
    const spread = Z * Math.sqrt((shifted * (1 - shifted)) / trials + (Z / (2 * trials)) ** 2);
    return (shifted + Z ** 2 / (2 * trials) + side * spread) / (1 + Z ** 2 / trials);
  };
  return [bound(-1), bound(1)];
}

/**
 * A 95% interval for the mean of missions' pass rates, on the number of independent trials that their spread says the
 * runs are worth, less for having estimated that spread (Korn and Graubard). With no spread to go by, as when every run
 * passes, a mission counts as one trial however often it was run.
 */
export function passInterval(rates: readonly number[], runs: number): Interval {
  const [missions, rate] = [rates.length, mean(rates)];
  const variance = missions > 1 ? varianceOfMean(rates) : 0;
  const worth = variance > 1e-12 ? ((rate * (1 - rate)) / variance) * (Z / studentT(missions - 1)) ** 2 : 0;
  return wilson(rate, Math.min(Math.max(worth, missions), missions * runs));
}

export interface Paired {
  /** The mean of each mission's pass rate less its baseline's. */
  difference: number;
  interval: Interval;
  better: number;
  worse: number;
  /** Of the exact two-sided sign test on `better` and `worse`. */
  pValue: number;
}

function signTest(better: number, worse: number): number {
  const trials = better + worse;
  let [tail, logChance] = [0, -trials * Math.LN2];
  for (let count = 0; count <= Math.min(better, worse); count++) {
    tail += Math.exp(logChance);
    logChance += Math.log((trials - count) / (count + 1));
  }
  return Math.min(1, 2 * tail);
}

/** Its interval is Student's, with one mission added at each extreme so that a unanimous corpus still leaves doubt. */
export function paired(rates: readonly number[], baseline: readonly number[]): Paired {
  const differences = rates.map((rate, index) => rate - baseline[index]);
  const difference = mean(differences);
  const padded = [...differences, 1, -1];
  const [middle, margin] = [mean(padded), studentT(padded.length - 1) * Math.sqrt(varianceOfMean(padded))];
  const [better, worse] = [differences.filter((one) => one > 0).length, differences.filter((one) => one < 0).length];
  const interval: Interval = [Math.max(-1, middle - margin), Math.min(1, middle + margin)];
  return { difference, interval, better, worse, pValue: signTest(better, worse) };
}
