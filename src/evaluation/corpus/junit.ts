import { divergenceText } from "./divergence.ts";
import type { ReplayReport } from "./replay.ts";

/** XML has no way to write most control characters, even as references. */
const xml = (text: string): string =>
  text
    .toWellFormed()
    .replace(/[^\P{Cc}\n\t]|[\ufffe\uffff]/gu, "\ufffd")
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

export function junitXml({ missions }: ReplayReport): string {
  const cases = missions.map(({ mission, file, ms, divergence }) => {
    const head = `    <testcase classname="corpus" name="${xml(mission)}" file="${xml(file)}" time="${ms / 1000}"`;
    if (!divergence) return `${head}/>`;
    const failure = `<failure message="${xml(divergence.message)}">${xml(divergenceText(divergence))}</failure>`;
    return `${head}>\n      ${failure}\n    </testcase>`;
  });
  const counts = `tests="${missions.length}" failures="${missions.filter(({ divergence }) => divergence).length}"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${counts}>`,
    `  <testsuite name="onceover corpus replay" ${counts}>`,
    ...cases,
    "  </testsuite>",
    "</testsuites>\n",
  ].join("\n");
}
