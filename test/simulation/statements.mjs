// The statements that programs are made of. Each kind says:
//
//   weight, fits(place)   how often it is chosen, and where it is right and free of races
//   make(place)           its fields. Lists of statements go in `blocks`, where the shrinker finds them
//   source(it, writer)    its PTC-Lisp
//   run(it, plain)        what it does in a plain run (see plain-run.mjs)
//
// A place is `rewritten` in a program that a model will change. A changed program reads afresh, so there it would be
// wrong to branch on an answer, or to use one after a write that the answer did not feed.

export const amountFrom = (balance) => 1 + (((balance % 97) + 97) % 97);

/** Longer than all else that moves a story's clock. */
const SLEEP = '(wait/sleep "6h")';

const STAMPS = { clock: "(System/currentTimeMillis)", uuid: "(random-uuid)", draw: "(rand-int 1000000000)" };

/** The runtime's own refusals. A changed program that caught one would be hiding the stop that it was given. */
const REFUSALS = '#{"possible-repeat" "possibly-reversed" "repeated-write" "key-conflict"}';

const caught = (writer, handler) =>
  writer.catchesAll
    ? `(catch Exception e ${handler})`
    : `(catch Exception e (when (${REFUSALS} (name (:reason (ex-data e)))) (throw e)) ${handler})`;

function makeWrite(place, tool = place.random.pick(["pay", "pay", "charge", "refund", "ship", "notify"])) {
  const { random, balances, references } = place;
  return {
    kind: "write",
    tool,
    order: place.newOrder(),
    account: random.pick(place.accounts),
    cents: balances.length > 0 && random.chance(0.7) ? random.pick(balances) : random.between(1, 97),
    ...(references.length > 0 && random.chance(0.7) && { ref: random.pick(references) }),
  };
}

/** The statements that can use a value. */
function usersOf(place, list, name) {
  const inner = { ...place, [list]: [...place[list], name] };
  return place.rewritten ? [makeWrite(inner)] : [...place.block(inner, 0, 2), makeWrite(inner)];
}

const nests = (place) => place.depth < 3;
const isFree = (place) => nests(place) && !place.rewritten;

export const STATEMENTS = {
  write: {
    weight: 60,
    make: makeWrite,
    source({ tool, order, account, cents, ref }, writer) {
      const amount = typeof cents === "number" ? cents : `(inc (mod ${cents} 97))`;
      const fields = `:cents ${writer.mended === order ? `(inc ${amount})` : amount} :memo "${writer.memo}"`;
      return `(tool/${tool} {:order "${order}" :account "${account}" ${fields}${ref ? ` :ref ${ref}` : ""}})`;
    },
    run: (it, plain) => plain.write(it),
  },

  lookup: {
    weight: 30,
    make: (place) => ({ order: place.newOrder() }),
    source: ({ order }) => `(tool/lookup {:order "${order}"})`,
    run: ({ order }, plain) => plain.mayFail("read", order),
  },

  balance: {
    weight: 36,
    fits: nests,
    make(place) {
      const [name, account] = [place.newName(), place.random.pick(place.accounts)];
      return { name, account, order: place.newOrder(), blocks: [usersOf(place, "balances", name)] };
    },
    source: ({ name, account, order, blocks }, writer) =>
      `(let [${name} (tool/balance {:account "${account}" :order "${order}"})] ${writer.block(blocks[0])})`,
    run({ name, account, order, blocks }, plain) {
      plain.mayFail("read", order);
      plain.readBalance(name, account);
      plain.block(blocks[0]);
    },
  },

  stamp: {
    weight: 16,
    fits: nests,
    make(place) {
      const name = place.newName();
      return { name, from: place.random.pick(Object.keys(STAMPS)), blocks: [usersOf(place, "references", name)] };
    },
    source: ({ name, from, blocks }, writer) => `(let [${name} (str ${STAMPS[from]})] ${writer.block(blocks[0])})`,
    // The name is left unbound, so the first write that carries it says what it was.
    run: ({ blocks }, plain) => plain.block(blocks[0]),
  },

  receipt: {
    weight: 16,
    fits: nests,
    make(place) {
      const name = place.newName();
      return { name, write: makeWrite(place), blocks: [usersOf(place, "references", name)] };
    },
    source: ({ name, write, blocks }, writer) =>
      `(let [${name} (:receipt ${writer.block([write])})] ${writer.block(blocks[0])})`,
    run({ name, write, blocks }, plain) {
      plain.references.set(name, plain.write(write).receipt);
      plain.block(blocks[0]);
    },
  },

  branch: {
    weight: 40,
    fits: (place) => isFree(place) && place.balances.length > 0,
    make: (place) => ({
      on: place.random.pick(place.balances),
      blocks: [place.block(place, 1, 2), place.block(place, 0, 1)],
    }),
    source: ({ on, blocks }, writer) => `(if (even? ${on}) ${writer.block(blocks[0])} ${writer.block(blocks[1])})`,
    run: ({ on, blocks }, plain) => plain.block(blocks[Math.abs(plain.balanceToBranchOn(on) % 2)]),
  },

  coin: {
    weight: 6,
    fits: isFree,
    make: (place) => ({ blocks: [place.block(place, 1, 1), place.block(place, 1, 1)] }),
    source: ({ blocks }, writer) => `(if (< (rand) 0.5) ${writer.block(blocks[0])} ${writer.block(blocks[1])})`,
    run: ({ blocks }, plain) => plain.block(plain.choose(blocks)),
  },

  fallback: {
    weight: 18,
    fits: isFree,
    make: (place) => ({ blocks: [place.block({ ...place, inTry: true }, 1, 2), place.block(place, 0, 1)] }),
    source: ({ blocks }, writer) => `(try ${writer.block(blocks[0])} ${caught(writer, writer.block(blocks[1]))})`,
    run: ({ blocks }, plain) => plain.attempt(blocks[0], () => plain.block(blocks[1])),
  },

  compensation: {
    weight: 10,
    fits: (place) => place.depth === 1,
    make(place) {
      const charge = makeWrite(place, "charge");
      return { charge, ship: { ...charge, tool: "ship" }, refund: { ...charge, tool: "refund" } };
    },
    source(it, writer) {
      const [charge, ship, refund] = [it.charge, it.ship, it.refund].map((write) => writer.block([write]));
      return `(do ${charge} ${writer.dropsCompensation ? ship : `(try ${ship} ${caught(writer, `${refund} (throw e)`)})`})`;
    },
    run({ charge, ship, refund }, plain) {
      plain.write(charge);
      plain.attempt([ship], () => {
        plain.write(refund);
        plain.fail();
      });
    },
  },

  saga: {
    weight: 14,
    fits: isFree,
    make(place) {
      const bookings = Array.from({ length: place.random.between(1, 3) }, () => makeWrite(place, "book"));
      // These are never in the source. They are here so that events can befall them.
      const undos = bookings.map((booking) => ({ ...booking, tool: "unbook" }));
      return { bookings, undos, aborts: place.random.chance(0.6), sleeps: place.canWait && place.random.chance(0.2) };
    },
    source({ bookings, aborts, sleeps }, writer) {
      const abort = '(throw (ex-info "Sold out." {:reason :sold-out}))';
      return `(try (saga ${writer.block(bookings)} ${sleeps ? SLEEP : ""} ${aborts ? abort : ""}) ${caught(writer, "nil")})`;
    },
    run: (it, plain) => plain.saga(it),
  },

  sleep: {
    weight: 6,
    fits: (place) => place.canWait && !place.rewritten,
    make: () => ({}),
    source: () => SLEEP,
    run: (_it, plain) => plain.waitFor(({ kind }) => kind === "slept"),
  },

  signal: {
    weight: 6,
    fits: (place) => place.canWait && isFree(place),
    make(place) {
      const name = place.newName();
      return { name, blocks: [usersOf(place, "references", name)] };
    },
    source: ({ name, blocks }, writer) => `(let [${name} (wait/signal "${name}")] ${writer.block(blocks[0])})`,
    run({ name, blocks }, plain) {
      plain.references.set(name, plain.waitFor((entry) => entry.kind === "signal" && entry.name === name, -1).data);
      plain.block(blocks[0]);
    },
  },

  toggle: {
    weight: 1,
    fits: (place) => place.depth === 1,
    make(place) {
      const on = makeWrite(place, place.random.pick(["reserve", "notify"]));
      return { on, off: { ...on, tool: "unreserve" } };
    },
    source: ({ on, off }, writer) => writer.block([on, off, on]),
    /** In a session it is three programs, and the first fails after its write and is not sent again. */
    programs: ({ on, off }, writer) => [
      { source: `${writer.block([on])} (inc (tool/lookup {:order "none"}))`, isAbandoned: true },
      { source: writer.block([off]) },
      { source: writer.block([on]) },
    ],
    run: ({ on, off }, plain) => plain.block([on, off, on]),
  },

  pmap: {
    weight: 14,
    // Each branch has an account to itself. A `catch` around them would race with those that have not failed.
    fits: (place) => nests(place) && !place.inTry && place.accounts.length > 1,
    make: (place) => ({
      blocks: place.accounts.map((account) => place.block({ ...place, accounts: [account] }, 1, 2)),
    }),
    source: ({ blocks }, writer) =>
      `(pmap (fn [branch] (branch)) [${blocks.map((block) => `(fn [] ${writer.block(block)})`).join(" ")}])`,
    run: ({ blocks }, plain) => plain.parallel(blocks),
  },

  child: {
    weight: 10,
    fits: (place) => nests(place) && !place.inTry,
    make: (place) => ({
      task: `subtask-${place.newName()}`,
      blocks: [place.block({ ...place, balances: [], references: [] }, 1, 2)],
    }),
    source: ({ task }, writer) => `((agent {:prompt "Do ${task}." :tools ${JSON.stringify(writer.tools)}}) {})`,
    run: ({ blocks }, plain) => plain.block(blocks[0]),
  },
};
