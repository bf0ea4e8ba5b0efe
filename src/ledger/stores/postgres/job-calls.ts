import pg from "pg";
import { gathering } from "./gather.ts";
import { isPassing } from "./primary.ts";

type Rows = Pick<pg.QueryResult, "rows">;
export type JobQuery = (text: string, values?: unknown[]) => Promise<Rows>;

const MOST_CALLS = 64;

/** The functions that a BullMQ worker calls for each job, in a statement each, and the types of their parameters. */
const SHARED: Record<string, string> = {
  move_to_completed_fetch: "text text text jsonb bigint boolean bigint int bigint bigint text int bigint",
  next_signal: "text int bigint",
};

function sharing(name: string, types: string[], query: JobQuery) {
  const parameters = types.map((type, index) => `(call->>${index})::${type}`);
  // The second parameter is a job's id. Children lock their parent, so workers that all go in order do not deadlock.
  const together = `SELECT n::int AS call_number, result.* FROM (
      SELECT * FROM jsonb_array_elements($1) WITH ORDINALITY calls(call, n) ORDER BY (call->>1) COLLATE "C") calls,
    ${name}(${parameters}) result`;
  return gathering<{ text: string; values: unknown[] }, Rows | Promise<Rows>>(MOST_CALLS, async (calls) => {
    try {
      const { rows } = await query(together, [JSON.stringify(calls.map(({ values }) => values))]);
      return calls.map((_, index) => ({ rows: rows.filter((row) => row.call_number === index + 1) }));
    } catch (error) {
      if (!(error instanceof pg.DatabaseError) || isPassing(error)) throw error;
      // One call, such as for a job that has stalled, has undone them all. Alone, each gets its own answer.
      return calls.map(({ text, values }) => query(text, values));
    }
  });
}

/** Makes the calls that arrive together in one statement. Any that it does not know go as BullMQ wrote them. */
export function sharingCalls(query: JobQuery): JobQuery {
  const functions = Object.entries(SHARED).map(([name, signature]) => {
    const types = signature.split(" ");
    return { mark: ` FROM ${name}(`, arity: types.length, call: sharing(name, types, query) };
  });
  return async (text, values = []) => {
    const shared = functions.find(({ mark, arity }) => values.length === arity && text.includes(mark));
    return shared ? shared.call({ text, values }) : query(text, values);
  };
}
