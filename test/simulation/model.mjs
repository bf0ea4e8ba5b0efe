import { statementsIn, writerOf } from "./program.mjs";

export const CANDIDATES = 3;
const QUORUM = 2;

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

/** The model of one story, which writes its program and its children's. */
export function modelFor({ story, world, due, library }) {
  const children = statementsIn(story.program).filter(({ task }) => task);
  const { catchesAll } = story;
  // A quorum that agrees is never joined by the rest.
  const perTurn = story.vote ? (story.start === "quorum" && story.vote === "agreed" ? QUORUM : CANDIDATES) : 1;
  let asked = 0;

  return ({ system, messages }) => {
    const child = children.find(({ task }) => `${system}${messages[0].content}`.includes(`Do ${task}.`));
    if (child) return fenced(writerOf({ catchesAll }).program(child.blocks[0]));
    if (due("model").length > 0) {
      world.record({ kind: "provider-failure" });
      throw new library.ModelFailure("server-error");
    }
    const turn = Math.floor(asked++ / perTurn);
    const edit = turn > 0 ? EDITS[story.edit] : undefined;
    const skips = edit?.skips || (story.learns && turn > 2);
    const statements = skips ? undone(story.program, world) : story.program;
    world.record({ kind: "turn", edit: edit && story.edit, skipped: story.program.length - statements.length });
    return fenced(writerOf({ catchesAll, ...edit?.style(story) }).program(statements));
  };
}
