import { REDACTED } from "../../data/redact.ts";
import type { Redactor } from "../../data/redactor.ts";
import { termOf, toolTerm } from "../terms.ts";
import type { Row } from "./rows.ts";
import { idsIn } from "./subjects.ts";

/** Each costs an index entry in the claim's commit. */
const MOST_TERMS = 1000;

/** What a write is found by: its tool, its key and the ids in its arguments. A short secret's hash would give it away. */
export function termsOf(
  { tool, key, args }: Pick<Row, "tool" | "key" | "args">,
  secrets: Redactor | undefined,
): string[] {
  const [shownKey, shownArgs] = secrets?.withinCall<[string | null, Row["args"]]>([key ?? null, args]) ?? [key, args];
  const ids = idsIn(shownArgs, MOST_TERMS);
  const texts = typeof shownKey === "string" ? new Set([shownKey, ...ids]) : ids;
  const terms = [...texts].filter((text) => !text.includes(REDACTED)).slice(0, MOST_TERMS);
  return [toolTerm(tool), ...new Set(terms.map(termOf))];
}

/** Those of a row's terms that are left once its arguments have gone, and its key too unless `key` is given. */
export function termsLeft({ terms, tool }: Row, key: string | undefined): string[] | undefined {
  const kept = [toolTerm(tool), key !== undefined && termOf(key)];
  return terms?.filter((term) => kept.includes(term));
}
