import { digest, spellingDigest } from "../../data/canonical.ts";
import type { Data } from "../../data/data.ts";
import { settled } from "../../data/settled.ts";
import type { Row } from "./rows.ts";

export type Identified = Pick<Row, "id" | "identity" | "key" | "argsDigest">;

/** A write is identified in its rehearsal too, and under each of its tool's earlier names. */
function digestOf(args: Data): string {
  const known: { digest?: string } = settled.get(args as object) ?? {};
  known.digest ??= spellingDigest(args);
  return known.digest;
}

/** Stored rows are found by this, so how it is computed cannot change. */
export function identify(
  write: { tool: string; args: Data; businessKey: string | undefined; key: string | undefined },
  within: { tenant: string | undefined; scope: string },
): Identified {
  const argsDigest = digestOf(write.args);
  const identity = write.businessKey !== undefined ? "business-key" : write.key !== undefined ? "key" : "arguments";
  const key = write.businessKey ?? write.key;
  const realm = identity === "business-key" ? (within.tenant ?? null) : within.scope;
  return { id: digest(JSON.stringify([identity, realm, write.tool, key ?? argsDigest])), identity, key, argsDigest };
}
