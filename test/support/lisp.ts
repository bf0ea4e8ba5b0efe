import { DEFAULT_LIMITS } from "../../src/engine/limits.ts";
import { EDITION } from "../../src/lisp/protocol.ts";
import { Scope } from "../../src/lisp/scope.ts";

/** Runs a program in this process, with no limit on its time. Every tool gives back its arguments. */
export function verdictOf(source, data = {}, { last = true, answer = ({ args }) => ({ value: args }) } = {}) {
  const scope = new Scope(data, { check() {} });
  let step = scope.start({
    source,
    edition: EDITION,
    at: Date.UTC(2024, 0, 15),
    seed: "test",
    limits: DEFAULT_LIMITS,
    wants: "data",
    last,
  });
  while (!step.verdict) {
    step = scope.resume(step.requests.map((request) => ({ id: request.id, at: 0, reply: answer(request) })));
  }
  return step.verdict;
}

export function evaluate(source, data, options) {
  const verdict = verdictOf(source, data, options);
  if (verdict.error) throw new Error(`${verdict.error.reason}: ${verdict.error.message}`);
  return verdict.value;
}
