import { randomFillSync } from "node:crypto";

const pool = Buffer.allocUnsafeSlow(4096);
let used = pool.length;

/** As `randomBytes(count).toString("base64url")`, many times faster. `randomUUID` gives a rope of 500 bytes. */
export function randomText(count: number): string {
  if (used + count > pool.length) {
    randomFillSync(pool);
    used = 0;
  }
  used += count;
  return pool.toString("base64url", used - count, used);
}
