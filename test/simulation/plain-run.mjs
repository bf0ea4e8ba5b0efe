// An interpreter of statements that shares no code with the runtime. It runs a program once, top to bottom, and takes
// each write that it comes to from the world's log. Where the world could have answered in two ways (a read that failed
// once, a coin), it is run for each.
import { amountFrom, STATEMENTS } from "./statements.mjs";
import { OPENING_BALANCE, WRITES } from "./world.mjs";

/** The program came to a write that was not made. */
const CUT_SHORT = Symbol("cut short");
/** A read failed or a write was declined, inside a `try`. */
const CATCHABLE = Symbol("catchable");
/** The program failed of its own accord. */
const FAILED = Symbol("failed");

class PlainRun {
  balances = new Map();
  references = new Map();
  /** What this run's own writes have done to each account. */
  moved = new Map();
  /** The place in the log of the last write that this branch of the program comes after. */
  cursor = -1;
  tries = 0;

  constructor(story, log, choose) {
    Object.assign(this, { story, log, choose });
    this.unexplained = new Set(log.flatMap(({ kind }, place) => (kind === "write" ? [place] : [])));
  }

  block(statements) {
    for (const it of statements) STATEMENTS[it.kind].run(it, this);
  }

  fail() {
    throw FAILED;
  }

  /** A failure that nothing catches ends a turn, and a retry goes on past it, so only one in a `try` has an effect. */
  mayFail(tool, order) {
    const isThis = (entry) => entry.tool === tool && entry.order === order;
    const hasFailed = (entry) =>
      entry.kind === "rejection" ? entry.writes.some(isThis) : entry.kind === "failure" && isThis(entry);
    if (this.tries > 0 && this.log.some(hasFailed) && this.choose([false, true])) throw CATCHABLE;
  }

  attempt(statements, handler) {
    this.tries++;
    const ending = endingOf(() => this.block(statements));
    this.tries--;
    if (ending === CATCHABLE) handler();
    else if (ending) throw ending;
  }

  /** The log has lost each booking that was undone, so one that is left of a failed saga is one whose undo was not sent. */
  saga({ bookings, aborts }) {
    this.tries++;
    const hasFailed = aborts || bookings.some(({ tool, order }) => endingOf(() => this.mayFail(tool, order)));
    this.tries--;
    if (!hasFailed) return this.block(bookings);
    const left = bookings.filter(({ order }) => [...this.unexplained].some((at) => this.log[at].order === order));
    if (left.length === 0) return;
    this.block(bookings.slice(0, left.length));
    throw CUT_SHORT;
  }

  /** What follows a wait comes after what ended it. */
  waitFor(ends, after = this.cursor) {
    const place = this.log.findIndex((entry, at) => at > after && ends(entry));
    if (place < 0) throw CUT_SHORT;
    this.cursor = Math.max(this.cursor, place);
    return this.log[place];
  }

  parallel(blocks) {
    const start = this.cursor;
    let [end, stop] = [start, undefined];
    for (const block of blocks) {
      this.cursor = start;
      stop = endingOf(() => this.block(block)) ?? stop;
      end = Math.max(end, this.cursor);
    }
    this.cursor = end;
    if (stop) throw stop;
  }

  readBalance(name, account) {
    this.balances.set(name, { account, own: OPENING_BALANCE + (this.moved.get(account) ?? 0), after: this.cursor });
  }

  /** A balance must show every outside change made before it is used, except one that a person saw and accepted. */
  balanceAt(name, place) {
    const { account, own, after } = this.balances.get(name);
    const before = this.log.slice(0, place);
    const accepted = before.findLastIndex(({ kind }) => kind === "accepted-changes");
    const shows = (entry, at) =>
      entry.kind === "outside-change" &&
      entry.account === account &&
      (at < after || at > accepted || this.choose([true, false]));
    return before.filter(shows).reduce((balance, { cents }) => balance + cents, own);
  }

  /** A branch is taken no sooner than the next write, which under `pmap` may be a neighbour's. */
  balanceToBranchOn(name) {
    const places = [...this.unexplained].filter((place) => place > this.cursor);
    const changesBefore = (place) => this.log.slice(0, place).filter(({ kind }) => kind === "outside-change").length;
    const distinct = new Map([...places, this.log.length].map((place) => [changesBefore(place), place]));
    return this.balanceAt(name, this.choose([...distinct.values()]));
  }

  write({ tool, order, account, cents, ref }) {
    this.mayFail(tool, order);
    const place = [...this.unexplained].find(
      (at) => at > this.cursor && this.log[at].tool === tool && this.log[at].order === order,
    );
    const made = this.log[place];
    const isThis = (write) => write.tool === tool && write.order === order;
    if (!made && this.log.some(({ kind, writes }) => kind === "omission" && writes.some(isThis))) return {};
    if (!made) throw CUT_SHORT;
    const amount = typeof cents === "number" ? cents : amountFrom(this.balanceAt(cents, place));
    const isAmount = made.cents === amount || (order === this.story.mended && made.cents === amount + 1);
    if (ref && !this.references.has(ref)) this.references.set(ref, made.ref);
    if (!isAmount || made.account !== account || (made.ref ?? undefined) !== this.references.get(ref)) throw CUT_SHORT;
    this.unexplained.delete(place);
    this.cursor = place;
    this.moved.set(account, (this.moved.get(account) ?? 0) + WRITES[tool].sign * made.cents);
    return made;
  }
}

function endingOf(work) {
  try {
    work();
    return undefined;
  } catch (thrown) {
    if (typeof thrown !== "symbol") throw thrown;
    return thrown;
  }
}

/** The log without its undos, and without the bookings that they reversed. */
function withoutUndone(log) {
  const standing = [];
  for (const entry of log) {
    const isUndo = entry.kind === "write" && entry.tool === "unbook";
    const booking = isUndo
      ? standing.findLastIndex(({ kind, order }) => kind === "write" && order === entry.order)
      : -1;
    if (booking < 0) standing.push(entry);
    else standing.splice(booking, 1);
  }
  return standing;
}

/** Each way in which a plain run could go: how it ends, and the writes in the log that it does not account for. */
export function* plainRuns(story, whole) {
  const log = withoutUndone(whole);
  const paths = [[]];
  while (paths.length > 0) {
    const path = paths.pop();
    let depth = 0;
    const choose = (options) => {
      if (depth === path.length) {
        for (let other = 1; other < options.length; other++) paths.push([...path, other]);
        path.push(0);
      }
      return options[path[depth++]];
    };
    const plain = new PlainRun(story, log, choose);
    const ending = endingOf(() => plain.block(story.program))?.description ?? "returned";
    yield { ending, unexplained: [...plain.unexplained].map((place) => log[place]) };
  }
}
