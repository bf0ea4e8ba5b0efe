import { StoreError } from "../store.ts";

export interface PostgresUrl {
  /** A URL for each of its hosts, as the driver takes it. The one that is the primary is used. */
  servers: string[];
  /** The operator states that the provider keeps every commit, whatever the server's settings say. */
  isVouched: boolean;
  /** Removed from whatever the server says. */
  passwords: string[];
  /** The hosts, for messages. */
  where: string;
  /** The URL with no credentials and no settings. */
  location: string;
}

const PARTS = /^(postgres(?:ql)?:\/\/)([^/?#]*@)?([^/?#]*)(.*)$/is;

export const isPostgresUrl = (location: string): boolean => PARTS.test(location);

function refuse(advice: string): never {
  throw new StoreError(`The PostgreSQL URL is not valid. ${advice}`);
}

/** No message here quotes the location: a mistyped URL still has its password in it. */
export function parsePostgresUrl(location: string): PostgresUrl {
  const [, scheme, credentials = "", hosts, rest] = PARTS.exec(location) as string[];
  // With no host, the driver takes one from `?host=` or from PGHOST, but a URL with a user must have one.
  const texts = hosts.split(",").map((host) => `postgres://${credentials}${host || "localhost"}${rest}`);
  if (!texts.every((text) => URL.canParse(text)) || /^[^?]*@|#/.test(rest) || /%(?![\da-f]{2})/i.test(location))
    refuse("Percent-encode any of / ? # % in its password.");
  const { password, pathname, searchParams: settings } = new URL(texts[0]);
  if (!hosts && !pathname.slice(1)) refuse("Name a host or a database, as in postgres://host/database.");
  const durability = settings.get("durability");
  if ((durability ?? "provider") !== "provider") refuse("Its durability can only be provider.");
  settings.delete("durability");
  const query = settings.size > 0 ? `?${settings}` : "";
  return {
    servers: hosts.split(",").map((host) => `postgres://${credentials}${host}${pathname}${query}`),
    isVouched: durability !== null,
    passwords: [password, decodeURIComponent(password), settings.get("password") ?? ""].filter(Boolean),
    where: hosts || (settings.get("host") ?? "its default host"),
    location: `${scheme.toLowerCase()}${hosts}${pathname}`,
  };
}
