import type { Data } from "../data/data.ts";
import type { Grants } from "./grants.ts";

/** What PTC-Lisp's `tool/servers` gives: the upstreams that have a tool among these grants. */
export function serversIn({ callables }: Grants): Data {
  const counts = new Map<string, number>();
  for (const name of callables.keys()) {
    const server = /^([^.]+)\./.exec(name)?.[1];
    if (server) counts.set(server, (counts.get(server) ?? 0) + 1);
  }
  return [...counts].map(([name, count]) => ({ name, description: "", tool_count: count, catalog_loaded: true }));
}
