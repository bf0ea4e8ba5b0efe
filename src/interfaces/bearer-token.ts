import { hash, timingSafeEqual } from "node:crypto";

const sha256 = (text: string): Buffer => hash("sha256", text, "buffer");

/** Whether an `Authorization` header bears this token. Hashes are compared, so that the time taken tells nothing. */
export function bearsToken(header: string | undefined, token: string): boolean {
  const [, given = ""] = /^Bearer +(.+)$/i.exec(header ?? "") ?? [];
  return timingSafeEqual(sha256(given), sha256(token));
}
