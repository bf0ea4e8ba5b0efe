// Where a time zone's clocks change, from what `Intl` says of single instants.

/** No zone changes its clocks and changes them back within this. */
const STRIDE_MS = 6 * 86_400_000;

const formats = new Map<string, Intl.DateTimeFormat>();

/** How far the zone's clocks are ahead of UTC. */
export function offsetAt(timeZone: string, time: number): number {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  formats.set(timeZone, format);
  const [, sign = "+", hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(time)) ?? [];
  return (sign === "+" ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** The first instant after `from`, and up to `until`, that has another offset. */
export function changeWithin(timeZone: string, from: number, until: number): number | undefined {
  const offset = offsetAt(timeZone, from);
  for (let same = from; same < until; same += STRIDE_MS) {
    let other = Math.min(same + STRIDE_MS, until);
    if (offsetAt(timeZone, other) === offset) continue;
    while (other - same > 1) {
      const middle = Math.floor((same + other) / 2);
      if (offsetAt(timeZone, middle) === offset) same = middle;
      else other = middle;
    }
    return other;
  }
  return undefined;
}
