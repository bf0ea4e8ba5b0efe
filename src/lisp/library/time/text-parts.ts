import type * as Joda from "@js-joda/core";
import { joda } from "./joda.ts";

// js-joda leaves names to a plug-in of 46 MB, whose zone names are not Java's. So the library sees each name as a mark
// and a number: names are put in after it has formatted, and taken out before it parses.

type Named = { field: Joda.TemporalField; names: readonly string[]; first: number };

/** A part of a pattern that is words. One that only has `print` cannot be parsed. */
export type TextPart = Named | { print(temporal: Joda.TemporalAccessor): string };
export type PatternStep = TextPart | ((builder: Joda.DateTimeFormatterBuilder) => unknown);

/** A noncharacter, which no text is meant to hold. The step's number and the field's value follow it. */
const MARK = "\ufdd0";
const MARKED = /\ufdd0(\d+):(\d\d)/g;

function withNumbers(steps: readonly PatternStep[]): Joda.DateTimeFormatter {
  const builder = new (joda().DateTimeFormatterBuilder)();
  for (const [index, step] of steps.entries()) {
    if (typeof step === "function") step(builder);
    else if ("print" in step) builder.appendLiteral(`${MARK}${index}:00`);
    else builder.appendLiteral(`${MARK}${index}:`).appendValue(step.field, 2);
  }
  return builder.toFormatter(joda().ResolverStyle.SMART);
}

/** The text with a number for each name. A name is looked for where the steps before it end. */
function numbered(steps: readonly PatternStep[], given: string): { text: string; indexInGiven(at: number): number } {
  let text = given;
  const growth: [at: number, by: number][] = [];
  for (const [index, step] of steps.entries()) {
    if (!("names" in step)) continue;
    const position = new (joda().ParsePosition)(0);
    if (index > 0 && !withNumbers(steps.slice(0, index)).parseUnresolved(text, position)) break;
    const at = position.getIndex();
    const found = step.names.findIndex((name) => text.slice(at, at + name.length).toLowerCase() === name.toLowerCase());
    if (found < 0) continue;
    const number = `${MARK}${index}:${String(found + step.first).padStart(2, "0")}`;
    text = text.slice(0, at) + number + text.slice(at + step.names[found].length);
    growth.push([at, number.length - step.names[found].length]);
  }
  return { text, indexInGiven: (at) => growth.reduce((index, [from, by]) => (from < at ? index - by : index), at) };
}

export function formatterOf(steps: readonly PatternStep[]): Joda.DateTimeFormatter {
  const plain = withNumbers(steps);
  if (steps.every((step) => typeof step === "function")) return plain;
  const format = (temporal: Joda.TemporalAccessor): string =>
    plain.format(temporal).replace(MARKED, (_, index, value) => {
      const part = steps[index] as TextPart;
      return "print" in part ? part.print(temporal) : part.names[value - part.first];
    });
  const parse = (given: string, query: Joda.TemporalQuery<unknown>): unknown => {
    const { text, indexInGiven } = numbered(steps, given);
    try {
      return query ? plain.parse(text, query) : plain.parse(text);
    } catch (error) {
      if (error instanceof Error) {
        error.message = error.message
          .replaceAll(text, () => given)
          .replace(/(?<=at index )\d+/, (at) => String(indexInGiven(Number(at))));
      }
      throw error;
    }
  };
  const parseUnresolved = (given: string, position: Joda.ParsePosition): Joda.TemporalAccessor => {
    const { text, indexInGiven } = numbered(steps, given);
    const fields = plain.parseUnresolved(text, position);
    position.setIndex(indexInGiven(position.getIndex()));
    return fields;
  };
  return Object.assign(withNumbers(steps), { format, parse, parseUnresolved });
}
