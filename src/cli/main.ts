#!/usr/bin/env node
import { launchEarly } from "../sandbox/launch.ts";

// A sandbox takes as long to start as the rest of a command does, so it is started before anything else is loaded.
if (["eval", "run", "repl"].includes(process.argv[2])) launchEarly();
await import("./program.ts");
