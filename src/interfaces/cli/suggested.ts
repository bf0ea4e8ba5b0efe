import { parseArgs } from "node:util";
import { shellWord } from "../../ledger/stores/flag.ts";
import { printable } from "./terminal.ts";

/** A command to run next, on the config and the store that this one was given. */
export function suggested(...words: string[]): string {
  const options = { config: { type: "string" }, store: { type: "string" } } as const;
  const { config, store } = parseArgs({ options, strict: false }).values;
  const flags = [
    ...(typeof config === "string" ? ["--config", config] : []),
    // A URL's credentials must stay out of logs.
    ...(typeof store === "string" ? ["--store", /:\/\/.*[@?]/s.test(store) ? "URL" : store] : []),
  ];
  return printable(["onceover", ...words, ...flags].map(shellWord).join(" "));
}
