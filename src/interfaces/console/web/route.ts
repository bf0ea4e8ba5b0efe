import { useEffect, useState } from "preact/hooks";
import { adoptToken } from "./api.ts";

export type Query = Record<string, string | undefined>;

export interface Route {
  section: string;
  id: string;
  query: Query;
}

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

function currentRoute(): Route {
  adoptToken();
  const [path, query] = location.hash.slice(2).split("?");
  const [section, id = ""] = path.split("/");
  return { section, id, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}

/** The address of this page with some of its query changed. Filters and paging live there, so links keep them. */
export function changed(query: Query): string {
  return withQuery(location.hash.split("?")[0] || "#/", { ...currentRoute().query, ...query });
}
