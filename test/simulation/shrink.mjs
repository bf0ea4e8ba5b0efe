const without = (list, index) => list.toSpliced(index, 1);

/** Each list that has one statement fewer, at any depth, or has a statement's block in its place. */
function* smallerBlocks(statements) {
  for (const [index, it] of statements.entries()) {
    yield without(statements, index);
    for (const [which, block] of (it.blocks ?? []).entries()) {
      // A block may use the name that its statement binds.
      if (!it.name) yield statements.toSpliced(index, 1, ...block);
      for (const smaller of smallerBlocks(block))
        yield statements.with(index, { ...it, blocks: it.blocks.with(which, smaller) });
    }
  }
}

function* smallerStories(story) {
  const { seed, driver, program, events, ...settings } = story;
  for (const index of events.keys()) yield { ...story, events: without(events, index) };
  for (const [name, value] of Object.entries(settings)) if (value) yield { ...story, [name]: undefined };
  for (const smaller of smallerBlocks(program)) yield { ...story, program: smaller };
}

export const kindOf = ({ reason }) => reason?.split(":")[0];

/** Takes away events, settings and statements for as long as the story still differs in the same way. */
export async function shrink(play, story, result) {
  for (const smaller of smallerStories(story)) {
    const again = await play(smaller);
    if (again.verdict === result.verdict && kindOf(again) === kindOf(result)) return shrink(play, smaller, again);
  }
  return { story, result };
}
