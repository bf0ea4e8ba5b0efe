import { isDeepStrictEqual } from "node:util";
import { type Data, isDataMap, ownValue } from "../../../data/data.ts";
import type { Endpoint } from "./endpoint.ts";
import { mayGoOn } from "./more.ts";
import { type Answer, linksOf, MOST_RESPONSE_BYTES } from "./response.ts";

// OpenAPI does not describe paging, so these are the ways that services are known to do it.

const NEXT_ADDRESSES = [
  ...[["next_page_uri"], ["next_page_url"], ["meta", "next_page_url"], ["@odata.nextLink"], ["nextLink"], ["next"]],
  ...[["next_page"], ["links", "next"], ["links", "next", "href"], ["_links", "next", "href"], ["paging", "next"]],
];
/** Where a page names the next, and the parameter that takes that name. */
const CURSORS: [path: string[], parameter: string][] = [
  [["nextPageToken"], "pageToken"],
  [["next_page_token"], "page_token"],
  [["next_cursor"], "cursor"],
  [["next_cursor"], "start_cursor"],
  [["nextCursor"], "cursor"],
  [["response_metadata", "next_cursor"], "cursor"],
  [["next_page"], "page"],
];
const BESIDE_THE_ITEMS = /^_?(links|errors|warnings|included|schemas)$/i;

const at = (body: Data, path: string[]): Data | undefined =>
  path.reduce<Data | undefined>((node, key) => (isDataMap(node) ? ownValue(node, key) : undefined), body);

function itemsOf(body: Data): Data[] {
  if (Array.isArray(body)) return body;
  const lists = Object.entries(isDataMap(body) ? body : {}).filter(
    (entry): entry is [string, Data[]] => Array.isArray(entry[1]) && !BESIDE_THE_ITEMS.test(entry[0]),
  );
  const filled = lists.filter(([, list]) => list.length > 0);
  if (filled.length < 2) return filled[0]?.[1] ?? [];
  throw new Error(`A page has several lists (${filled.map(([name]) => name).join(", ")}), so ask for one at a time.`);
}

function nextAddress(answer: Answer): string | undefined {
  const links = at(answer.body, ["links"]);
  const related = Array.isArray(links) ? links.find((link) => at(link, ["rel"]) === "next") : undefined;
  const inBody = NEXT_ADDRESSES.map((path) => at(answer.body, path)).find(
    (value) => typeof value === "string" && /^(https?:\/\/|[/?])/.test(value),
  );
  return (linksOf(answer).next ?? at(related ?? null, ["href"]) ?? inBody) as string | undefined;
}

/** The next page's address, or undefined after the last page. */
function nextOf(answer: Answer, items: Data[], { parameters }: Endpoint): URL | undefined {
  const { body, url, headers } = answer;
  const address = nextAddress(answer);
  if (address !== undefined) return new URL(address, url);
  const takes = (wanted: string): boolean => [...parameters.values()].some(({ name }) => name === wanted);
  const setting = (name: string, value: Data): URL => {
    const next = new URL(url);
    next.searchParams.set(name, String(value));
    return next;
  };
  const hasMore = at(body, ["has_more"]) ?? at(body, ["hasMore"]);
  if (hasMore === false) return undefined;
  const cursor = CURSORS.find(([path, parameter]) => at(body, path) && takes(parameter));
  if (cursor) return setting(cursor[1], at(body, cursor[0]) as Data);
  const lastId = at(items.at(-1) ?? null, ["id"]);
  if (hasMore && lastId && takes("starting_after") && !url.searchParams.has("ending_before"))
    return setting("starting_after", lastId);
  const namesItsNext =
    headers.has("link") || [...NEXT_ADDRESSES, ["links"]].some((path) => at(body, path) !== undefined);
  if (!hasMore && (namesItsNext || items.length === 0)) return undefined;
  if (takes("offset")) return setting("offset", Number(url.searchParams.get("offset")) + items.length);
  if (takes("page")) return setting("page", Number(url.searchParams.get("page") ?? 1) + 1);
  if (hasMore) throw new Error("The list has more pages, but does not name the next in a known way. Page it yourself.");
  return undefined;
}

/** Whether a first page that names no next would have named one in a known way. */
const pagesInAKnownWay = ({ body }: Answer, { parameters }: Endpoint): boolean =>
  NEXT_ADDRESSES.some((path) => at(body, path) === null) ||
  [...parameters.values()].some(({ name }) => CURSORS.some(([, known]) => known === name && known !== "page"));

/** The items of up to `most` pages, and whether the list may go on. */
export async function paged(
  endpoint: Endpoint,
  first: URL,
  most: number,
  get: (url: URL) => Promise<Answer>,
): Promise<{ items: Data[]; more: boolean }> {
  const pages: Data[][] = [];
  let next: URL | undefined = first;
  for (let size = 0; next && pages.length < most; ) {
    if (next.origin !== first.origin) throw new Error(`Its next page is at ${next.origin}, which is not followed.`);
    const answer = await get(next);
    const items = itemsOf(answer.body);
    size += answer.size;
    if (size > MOST_RESPONSE_BYTES) throw new Error(`The pages are larger than ${MOST_RESPONSE_BYTES} bytes.`);
    // A program that pays each item must not be given one twice.
    if (items.length > 0 && isDeepStrictEqual(items, pages.at(-1)))
      throw new Error("The service gave the same page twice, so page this list yourself.");
    pages.push(items);
    next = nextOf(answer, items, endpoint);
    if (!next && pages.length === 1)
      return { items, more: mayGoOn(answer, items.length, pagesInAKnownWay(answer, endpoint) ? undefined : endpoint) };
  }
  return { items: pages.flat(), more: next !== undefined };
}
