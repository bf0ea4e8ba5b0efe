import { setImmediate as tick } from "node:timers/promises";

export const ACCOUNTS = ["acct-11", "acct-22", "acct-33"];
export const OPENING_BALANCE = 1000;
/** In a story that has a quota, the most cents that each of these tools moves for one account with no person asked. */
export const QUOTA = { tools: ["pay", "charge"], max: 70 };
export const receiptOf = ({ tool, order }) => `rcpt-${tool}-${order}`;
export const TIMEOUT_MS = 5000;

const byOrder = { key: ({ order }) => order };

/** The services' writes: which way each moves its account, and what it offers the runtime. */
export const WRITES = {
  pay: { sign: -1, asks: {}, reconciles: true },
  charge: { sign: 1, spec: { idempotent: { forMs: 86_400_000 } } },
  refund: { sign: -1, asks: { approvers: 2 } },
  ship: { sign: 0, asks: { expiresMs: 86_400_000 }, reconciles: true, spec: { once: byOrder } },
  notify: { sign: 0, spec: { from: { ref: ["pay", "charge", "refund", "ship", "notify"] } } },
  reserve: { sign: 0, spec: { once: byOrder } },
  unreserve: { sign: 0, spec: { once: byOrder } },
  book: { sign: 0, asks: true, reconciles: true, undo: "unbook", spec: { once: byOrder } },
  /** The undo of `book`, which is no tool. */
  unbook: { sign: 0, isUndo: true },
};

const WRITE_TOOLS = Object.entries(WRITES).filter(([, { isUndo }]) => !isUndo);

const READS = {
  balance: (world, { account }) => world.balances[account],
  lookup: (_world, { order }) => ({ order, state: "open" }),
};

export const TOOL_NAMES = [...Object.keys(READS), ...WRITE_TOOLS.map(([name]) => name)];

/** The services of one story. Their `log` is all that the oracle sees. */
export class World {
  log = [];
  balances = Object.fromEntries(ACCOUNTS.map((account) => [account, OPENING_BALANCE]));
  /** The results of the writes that were made, by idempotency key. */
  results = new Map();
  /** Calls that have passed their timeout and are still running. */
  late = [];

  constructor({ due, clock, library }) {
    Object.assign(this, { due, clock, library });
  }

  record(entry) {
    this.log.push(entry);
  }

  has({ tool, order }) {
    return this.log.some((entry) => entry.kind === "write" && entry.tool === tool && entry.order === order);
  }

  change({ account, cents }) {
    this.balances[account] += cents;
    this.record({ kind: "outside-change", account, cents });
  }

  read(tool, args) {
    // Calls take time, so the journal is sometimes written behind and sometimes not.
    this.clock.advance(7);
    if (this.due(`read ${args.order}`).length > 0) {
      this.record({ kind: "failure", tool: "read", order: args.order });
      throw new Error("503 Service Unavailable");
    }
    const answer = READS[tool](this, args);
    this.record({ kind: "read", ...args, answer });
    return answer;
  }

  write(tool, args, key) {
    this.clock.advance(7);
    if (WRITES[tool].spec?.idempotent && this.results.has(key)) return this.results.get(key);
    const [event] = this.due(`${tool} ${args.order}`).filter(({ kind }) => kind !== "decline" || !WRITES[tool].isUndo);
    if (event) this.record({ kind: event.kind === "decline" ? "failure" : event.kind, tool, order: args.order });
    switch (event?.kind) {
      case "decline":
        throw new this.library.Declined("The service is busy.");
      case "lost-request":
        throw new Error("socket hang up");
      case "lost-reply":
        this.make(tool, args, key);
        throw new Error("socket hang up");
      case "timeout":
        this.late.push(this.makeLate(tool, args, key));
        return this.late.at(-1);
      default:
        return this.make(tool, args, key);
    }
  }

  make(tool, args, key) {
    const receipt = receiptOf({ tool, ...args });
    this.balances[args.account] += WRITES[tool].sign * args.cents;
    this.results.set(key, { receipt });
    this.record({ kind: "write", tool, ...args, receipt });
    return { receipt };
  }

  async makeLate(tool, args, key) {
    await tick();
    this.clock.advance(TIMEOUT_MS + 1);
    // The store answers within a turn of the event loop, so by now the runtime has done what it does about a timeout.
    for (let turns = 0; turns < 3; turns++) await tick();
    return WRITES[tool].spec?.idempotent && this.results.has(key) ? this.results.get(key) : this.make(tool, args, key);
  }

  /** What the service says when it is asked whether a write happened. */
  finding(key) {
    return this.results.has(key) ? { done: this.results.get(key) } : { notDone: true };
  }
}

/** One set of tools serves every story. `runOf(call)` gives the run that a call belongs to. */
export function toolsFor({ tool }, runOf) {
  const reads = Object.keys(READS).map((name) => [
    name,
    tool({ effect: "read", run: (args, call) => runOf(call).world.read(name, args) }),
  ]);
  const quota = {
    key: ({ account }) => account,
    amount: ({ cents }, call) => (runOf(call).story.quota ? cents : 0),
    max: QUOTA.max,
  };
  const writes = WRITE_TOOLS.map(([name, { spec, asks, reconciles, undo }]) => [
    name,
    tool({
      signature: "(order :string, account :string, cents :int, memo :string, ref :string?) -> {receipt :string}",
      timeoutMs: TIMEOUT_MS,
      run: (args, call) => runOf(call).world.write(name, args, call.idempotencyKey),
      ...(asks && {
        approval: { ...asks, when: (_args, call) => runOf(call).story.approval?.includes(name) ?? false },
      }),
      ...(reconciles && { reconcile: (_args, call) => runOf(call).world.finding(call.idempotencyKey) }),
      ...(undo && { undo: (args, _result, call) => runOf(call).world.write(undo, args, call.idempotencyKey) }),
      ...(QUOTA.tools.includes(name) && { quota }),
      ...spec,
    }),
  ]);
  return Object.fromEntries([...reads, ...writes]);
}
