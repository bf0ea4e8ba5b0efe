const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Of a duration such as `30d`, `12h`, `5m` or `0s`. Undefined for anything else. */
export function durationMs(text: string): number | undefined {
  const [, count, unit] = /^(\d+)([smhd])$/.exec(text) ?? [];
  return unit ? Number(count) * UNIT_MS[unit] : undefined;
}
