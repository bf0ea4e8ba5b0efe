import { type Data, isDataMap } from "../../../data/data.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Answer } from "./response.ts";

// A list that pages in a way that cannot be followed must still not pass for a whole one. These go by folded names.

const SAYS_MORE = /^(has(more|next)|more|istruncated$|truncated$)/;
const SAYS_LAST = /^(islast|last$|lastpage$|done$)/;
const NAMES_NEXT = /^(?!.*(sync|prev))(?:.*(next|cursor|continu|marker|scroll|pagetoken|lastevaluated)|after$)/;
const TOTAL = /^(x?total(count|size|items|results|records|elements)?|odatacount)$/;
const PAGING_PARAMETER =
  /page|cursor|offset|skip|limit|marker|continu|token$|^(top|after|start(at|index|ingafter)?|(since|max|after)id|max(results|items))$/;
const DEEPEST = 3;

const folded = (name: string): string => name.toLowerCase().replace(/[^a-z]/g, "");

/** What a body says beside its lists. */
const fieldsOf = (body: Data, depth = 1): [string, Data][] =>
  Object.entries(isDataMap(body) && depth <= DEEPEST ? body : {}).flatMap(([name, value]): [string, Data][] =>
    Array.isArray(value) ? [] : [[folded(name), value], ...fieldsOf(value, depth + 1)],
  );

/** For a page of `count` items that names no next in a known way. An `endpoint` may show by its parameters that it pages. */
export function mayGoOn({ body, headers }: Answer, count: number, endpoint: Endpoint | undefined): boolean {
  const fields = [...fieldsOf(body), ...[...headers].map(([name, value]): [string, Data] => [folded(name), value])];
  for (const [name, value] of fields) {
    if (typeof value === "boolean" && SAYS_MORE.test(name)) return value;
    if (typeof value === "boolean" && SAYS_LAST.test(name)) return !value;
  }
  const isFilled = (value: Data): boolean => (isDataMap(value) ? Object.values(value).some(isFilled) : Boolean(value));
  if (fields.some(([name, value]) => NAMES_NEXT.test(name) && isFilled(value))) return true;
  const total = fields.find(([name, value]) => TOTAL.test(name) && /^\d+$/.test(String(value)));
  if (total) return Number(total[1]) > count;
  return (
    count > 0 && [...(endpoint?.parameters.values() ?? [])].some(({ name }) => PAGING_PARAMETER.test(folded(name)))
  );
}
