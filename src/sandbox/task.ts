import { join } from "node:path";
import { loadBundle } from "./code-cache.ts";
import type * as Thread from "./thread.ts";

// What Piscina loads on its thread: `thread.ts` with the whole language, from bytecode if there is some.

export default (loadBundle(join(import.meta.dirname, "thread.js")).exports as typeof Thread).default;
