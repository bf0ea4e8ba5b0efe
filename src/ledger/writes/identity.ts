import { canonicalSpelling, digest } from "../../data/canonical.ts";
import type { Data } from "../../data/data.ts";
import type { Row } from "./rows.ts";

export type Identified = Pick<Row, "id" | "identity" | "key" | "argsDigest">;

/** Stored rows are found by this, so how it is computed cannot change. */
export function identify(
  write: { tool: string; args: Data; businessKey: string | undefined; key: string | undefined },
  within: { tenant: string | undefined; scope: string },
): Identified {
  const argsDigest = digest(canonicalSpelling(write.args));
  const identity = write.businessKey !== undefined ? "business-key" : write.key !== undefined ? "key" : "arguments";
  const key = write.businessKey ?? write.key;
  const realm = identity === "business-key" ? (within.tenant ?? null) : within.scope;
  return { id: digest(JSON.stringify([identity, realm, write.tool, key ?? argsDigest])), identity, key, argsDigest };
}
