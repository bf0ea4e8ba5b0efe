import { StoreError } from "./store.ts";

/** A Redis URL, taken apart. With Sentinel or Cluster, `hosts` are only asked where the ledger is. */
export interface RedisUrl {
  topology: "server" | "sentinel" | "cluster";
  hosts: { host: string; port: number }[];
  isSecure: boolean;
  username: string | undefined;
  password: string | undefined;
  /** The name under which the sentinels know the primary. */
  primary: string;
  db: number;
  settings: URLSearchParams;
  /** The URL with no credentials and no settings. */
  location: string;
}

const SCHEME = /^redis(s?)(?:\+(sentinel|cluster))?:\/\//i;
const SETTINGS = [
  "appendfsync",
  "durability",
  "layout",
  "queues",
  "ca",
  "cert",
  "key",
  "servername",
  "family",
  "db",
  "username",
  "password",
  "sentinelUsername",
  "sentinelPassword",
];

export const isRedisUrl = (location: string): boolean => SCHEME.test(location);

function refuse(advice: string): never {
  throw new StoreError(`The Redis URL is not valid. ${advice}`);
}

/** No message here quotes the location: a mistyped URL still has its password in it. */
export function parseRedisUrl(location: string): RedisUrl {
  const [scheme, secure, kind = "server"] = SCHEME.exec(location) as string[];
  const topology = kind.toLowerCase() as RedisUrl["topology"];
  // A URL may have only one host, so each is parsed as the URL that it would make alone.
  const [, credentials = "", list, rest] = /^([^/?#]*@)?([^/?#]*)(.*)$/s.exec(
    location.slice(scheme.length),
  ) as string[];
  const texts = list.split(",").map((host) => `redis://${credentials}${host}${rest}`);
  const isSound = texts.every((text) => URL.canParse(text) && new URL(text).host);
  if (!isSound || rest.includes("@") || /%(?![\da-f]{2})/i.test(location))
    refuse("Percent-encode any of / ? # % in its password.");
  const urls = texts.map((text) => new URL(text));
  const [{ username, password, pathname, searchParams: settings }] = urls;
  const path = pathname.split("/").filter(Boolean).map(decodeURIComponent);
  const primary = topology === "sentinel" ? path.shift() : "";
  const db = path.join("/") || settings.get("db") || "0";

  if (topology === "server" && urls.length > 1) refuse("For several hosts, use redis+sentinel:// or redis+cluster://.");
  if (primary === undefined)
    refuse("Name the primary after the sentinels, as in redis+sentinel://host:26379/mymaster.");
  if (!/^\d+$/.test(db)) refuse("Its path can hold only the number of a database.");
  if (topology === "cluster" && db !== "0") refuse("A Redis Cluster has only database 0.");
  if ([...settings.keys()].some((name) => !SETTINGS.includes(name)))
    refuse(`Its settings can be: ${SETTINGS.join(", ")}.`);
  if ((settings.get("durability") ?? "provider") !== "provider") refuse("Its durability can only be provider.");
  if (topology !== "cluster" && (settings.has("layout") || settings.has("queues")))
    refuse("Only a redis+cluster:// URL has a layout or queues.");
  if ((settings.get("layout") ?? "single") !== "single") refuse("Its layout can only be single.");
  if (!/^[1-9]\d?$/.test(settings.get("queues") ?? "1")) refuse("Its queues can be from 1 to 99.");
  if (!secure && ["ca", "cert", "key", "servername"].some((name) => settings.has(name)))
    refuse("It has settings for TLS, so its scheme must begin with rediss.");
  return {
    topology,
    hosts: urls.map(({ hostname, port }) => ({
      host: hostname.replace(/^\[|\]$/g, ""),
      port: Number(port || (topology === "sentinel" ? 26_379 : 6379)),
    })),
    isSecure: secure !== "",
    username: decodeURIComponent(username) || settings.get("username") || undefined,
    password: decodeURIComponent(password) || settings.get("password") || undefined,
    primary,
    db: Number(db),
    settings,
    location: `${scheme.toLowerCase()}${urls.map(({ host }) => host)}${pathname}`,
  };
}
