#!/usr/bin/env node
import { launchEarly } from "../../sandbox/launch.ts";

const RUNS_PROGRAMS = /^(?:eval|run|repl|batch|worker|mcp|plans apply|corpus (?:replay|compare))(?: |$)/;

const words = process.argv.slice(2);
while (/^--(?:config|store|env-file)/.test(words[0])) words.splice(0, words[0].includes("=") ? 1 : 2);

// A sandbox takes as long to start as the rest of a command does, so it is started before anything else is loaded.
if (RUNS_PROGRAMS.test(words.slice(0, 2).join(" "))) launchEarly();
await import("./program.ts");
