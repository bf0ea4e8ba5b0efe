import { createRequire } from "node:module";
import type * as Joda from "@js-joda/core";

const load = (name: string): unknown => createRequire(import.meta.url)(name);
let library: typeof Joda | undefined;
let zones: unknown;

export function joda(): typeof Joda {
  library ??= load("@js-joda/core") as typeof Joda;
  return library;
}

/** The zone database is many times the size of the library, so it waits until a region is named. */
export function loadZonesFor(text: string): void {
  if (!zones && /[A-Za-z]\/[A-Za-z]|^[A-Z][A-Za-z]{2,}$/.test(text) && text !== "UTC" && text !== "GMT")
    zones = load("@js-joda/timezone");
}
