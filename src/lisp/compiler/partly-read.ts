import type { PartlyRead } from "../analyser/demand.ts";
import type { Output } from "./output.ts";

// The code for calls whose results are read only in part. See ../cut-short.ts.

/** In a function that can suspend, `reading` says how its caller will read its result, if only in part. */
export const TAKE_READING = "const reading = takeReading();";

const readingOf = (out: Output, { part }: PartlyRead): string =>
  part.caller ? out.bind(`reading && atMost(reading, ${part.wanted})`) : out.constant(part);

/** A call of a program's function, which is told how its result will be read. `plain` is the call without that. */
export function partlyReadCall(out: Output, partly: PartlyRead, fn: string, args: string[], plain: string): string {
  const reading = readingOf(out, partly);
  return `${reading} ? callPartly(${fn}, ${reading}, [${args}]) : ${plain}`;
}

/** Runs a call that makes a sequence, with its branch marked until the sequence is whole. Gives its result. */
export function cutShortCall(out: Output, partly: PartlyRead, args: string[], call: string): string {
  const reading = readingOf(out, partly);
  const inputs = partly.steps?.map((index) => args[index]);
  const branch = out.bind("current.branch");
  const outer = out.bind(`${branch}.cutShort`);
  const result = out.temporary();
  out.line(`let ${result}; if (${reading}) ${branch}.cutShort = new CutShort(${reading}, [${inputs}], ${outer});`);
  out.line(`try { ${result} = ${call}; if (${result} === WAITING) ${result} = yield; }`);
  out.line(`finally { ${branch}.cutShort = ${outer}; }`);
  return result;
}
