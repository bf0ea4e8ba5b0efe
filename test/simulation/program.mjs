import { STATEMENTS } from "./statements.mjs";
import { ACCOUNTS, TOOL_NAMES } from "./world.mjs";

/** A list of statements. Each read and write has an order of its own, by which events and the oracle know it. */
export function makeProgram(random, { rewritten, canWait }) {
  let [orders, names] = [0, 0];
  const block = (outer, least, most) =>
    Array.from({ length: random.between(least, most) }, () => {
      const place = { ...outer, depth: outer.depth + 1 };
      const kind = random.weighted(STATEMENTS, ({ fits }) => fits?.(place) ?? true);
      return { kind, ...STATEMENTS[kind].make(place) };
    });
  const scope = { depth: 0, accounts: ACCOUNTS, balances: [], references: [], rewritten, canWait };
  return block(
    { ...scope, random, block, newOrder: () => `ord-${100 + orders++}`, newName: () => `v${names++}` },
    2,
    4,
  );
}

/** Every statement within `value`, outermost first. */
export function statementsIn(value) {
  if (typeof value !== "object") return [];
  return [...(value.kind ? [value] : []), ...Object.values(value).flatMap(statementsIn)];
}

/** Turns statements into source. `style` is how this version of the program differs from the first. */
export function writerOf(style) {
  const writer = {
    memo: "as agreed",
    tools: TOOL_NAMES,
    ...style,
    block(statements) {
      const forms = statements.map((it) => STATEMENTS[it.kind].source(it, writer));
      return forms.length === 1 ? forms[0] : `(do ${forms.join(" ")})`;
    },
    program: (statements) => [...statements.map((it) => writer.block([it])), "(return true)"].join("\n"),
    /** The same work as a session's programs, one for each statement. */
    programs: (statements) =>
      statements.flatMap((it) => STATEMENTS[it.kind].programs?.(it, writer) ?? { source: writer.program([it]) }),
  };
  return writer;
}
