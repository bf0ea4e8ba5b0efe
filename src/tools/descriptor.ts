import { didYouMean } from "../data/suggest.ts";
import type { Signature } from "../lisp/signatures/contract.ts";
import { secretsOf } from "../lisp/signatures/type.ts";

/** What everything callable has in common: a map goes in, and a validated value comes out. */
export interface Descriptor {
  readonly description: string;
  readonly signature: Signature;
  readonly secrets: readonly string[];
}

/** A misspelled option would otherwise be ignored, and `aproval: true` would approve nothing. */
export function refuseUnknownOptions(what: string, options: object, known: readonly string[]): void {
  for (const name in options) {
    if (!known.includes(name)) throw new TypeError(`${what} has no option ${name}.${didYouMean(name, known)}`);
  }
}

export function describe(
  what: string,
  spec: { description?: string; secret?: string[] },
  signature: Signature,
  options: readonly string[],
): Descriptor {
  refuseUnknownOptions(what, spec, options);
  const secrets = [...(spec.secret ?? []), ...secretsOf(signature.input.type), ...secretsOf(signature.output.type)];
  return { description: spec.description ?? "", signature, secrets };
}
