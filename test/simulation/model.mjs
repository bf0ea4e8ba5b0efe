import { statementsIn, writerOf } from "./program.mjs";

/** How a model changes its program after its first turn. */
export const EDITS = {
  reword: { weight: 3, style: () => ({ memo: "As we agreed." }) },
  mend: { weight: 3, style: ({ mended }) => ({ mended }) },
  skip: { weight: 3, style: () => ({}), skips: true },
  "drop-compensation": { weight: 2, style: () => ({ dropsCompensation: true }) },
};

const fenced = (program) => `\`\`\`clojure\n${program}\n\`\`\``;

/** The statements less those whose writes have all been made. A compensation is done once its goods are shipped. */
function undone(statements, world) {
  const isUnmade = (it) => it.kind === "write" && !world.has(it);
  return statements.filter((it) => it.kind === "toggle" || statementsIn(it.ship ?? it).some(isUnmade));
}

/** The aliases of one story. `main` writes its program, and the rivals split a vote by adding a write of their own. */
export function modelsFor({ story, world, due, library }) {
  const children = statementsIn(story.program).filter(({ task }) => task);
  const { catchesAll } = story;
  const first = writerOf({ catchesAll });
  let asked = 0;

  const model =
    (write) =>
    ({ system, messages }) => {
      const child = children.find(({ task }) => `${system}${messages[0].content}`.includes(`Do ${task}.`));
      return fenced(child ? first.program(child.blocks[0]) : write());
    };

  function main() {
    if (due("model").length > 0) {
      world.record({ kind: "provider-failure" });
      throw new library.ModelFailure("server-error");
    }
    // Candidates that agree are asked three times for each turn.
    const turn = Math.floor(asked++ / (story.vote === "agreed" ? 3 : 1));
    const edit = turn > 0 ? EDITS[story.edit] : undefined;
    const skips = edit?.skips || (story.learns && turn > 2);
    const statements = skips ? undone(story.program, world) : story.program;
    world.record({ kind: "turn", edit: edit && story.edit, skipped: story.program.length - statements.length });
    return writerOf({ catchesAll, ...edit?.style(story) }).program(statements);
  }

  const rival = (order) => () =>
    first.program([{ kind: "write", tool: "notify", order, account: "none", cents: 1 }, ...story.program]);

  return { main: model(main), second: model(rival("second")), third: model(rival("third")) };
}
