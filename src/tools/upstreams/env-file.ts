import { readFileSync } from "node:fs";
import { parseEnv } from "node:util";

/** The variables in a `.env` file. Node's own loading takes a byte order mark for part of the first name. */
export const readEnvFile = (path: string): Record<string, string> =>
  parseEnv(new TextDecoder().decode(readFileSync(path))) as Record<string, string>;
