import { define, stepwise } from "../builtin.ts";
import { Thrown } from "../errors.ts";
import { Halt } from "../machine.ts";
import { ask, current, type Steps } from "../suspension.ts";
import { assoc } from "../values/access.ts";
import { type Fn, isMap, Keyword, type Result, type Value, WAITING } from "../values/types.ts";

/** The gate's answer to `undo`. It is nil while the saga's writes wait in a plan. */
type Undoing = { standing: Value[] } | null;

function* awaited(result: Result): Steps {
  return result === WAITING ? yield : result;
}

/** A handler must not take the saga for wholly undone when it is not. */
function withStanding(error: Thrown, standing: Value[]): Thrown {
  const { typeName, message, cause, reason, hint, at } = error;
  const data = assoc(isMap(error.data) ? error.data : {}, new Keyword("not-undone"), standing);
  return Object.assign(new Thrown(typeName, message, { data, cause, reason, hint }), { at });
}

/** The gate is told where the body starts and ends, and so can undo it even if the turn is lost before it ends. */
function* saga(f: Fn): Steps {
  const { branch } = current;
  const began = { began: branch.waits };
  yield* awaited(ask("saga", "begin", {}));
  let ending: { value: Value } | { error: unknown };
  // As under a `try`, parallel calls all run to their end, so what is undone does not depend on timing.
  branch.tries++;
  try {
    ending = { value: yield* awaited(f()) };
  } catch (error) {
    ending = { error };
  }
  branch.tries--;
  const error = "error" in ending ? ending.error : undefined;
  const halt = error instanceof Halt ? error.kind : undefined;
  if ("value" in ending || halt === "return") yield* awaited(ask("saga", "commit", began));
  else if (error instanceof Thrown || halt === "fail") {
    const undoing = (yield* awaited(ask("saga", "undo", began))) as Undoing;
    // What a handler does next depends on an undo that has not happened yet.
    if (undoing === null && branch.tries > 0) throw new Halt("pending");
    if (error instanceof Thrown && undoing?.standing.length) throw withStanding(error, undoing.standing);
  }
  if ("error" in ending) throw ending.error;
  return ending.value;
}

export const sagaBody = define("internal/saga", "[f]", "The body of a saga.", stepwise(saga), { gate: true });
