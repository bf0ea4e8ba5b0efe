/** Names that models reach for and that do not exist here, with what to write in their place. */
const HINTS: readonly [names: string, hint: string][] = [
  [
    "task",
    "Call the tool directly: the ledger already keeps every write from repeating. To name a write, pass :idempotency-key.",
  ],
  [
    "task-reset",
    "Writes are recorded by the ledger. To make the same write again on purpose, pass a new :idempotency-key.",
  ],
  ["step-done", "Progress is recorded for you. Keep results with def, and show notes with println."],
  ["defmacro macroexpand macroexpand-1 definline", "There are no macros. Write a function."],
  [
    "eval load-string load-file resolve requiring-resolve ns-resolve intern",
    "Code cannot be made or looked up at run time. Keep functions in a map, or use case.",
  ],
  [
    "slurp spit read-line line-seq file-seq with-open sh System/getenv System/getProperty System/exit",
    "A program has no I/O. Inputs are under data/, and everything else goes through tool/.",
  ],
  ["Thread/sleep Thread. sleep", "A program cannot wait or start threads. For parallel tool calls use pmap or pcalls."],
  ["ref dosync alter commute ref-set send send-off await", "Use an atom, with swap! and reset!."],
  ["set! setq setf alter-var-root", "Locals cannot be changed. Use loop/recur, reduce or an atom."],
  ["deftype defstruct proxy definterface", "Use a map, or defrecord."],
  ["go chan <! >! <!! >!!", "There is no core.async. For parallel tool calls use pmap or pcalls."],
  ["catch finally", "It belongs directly inside (try …). Check the brackets."],
  ["% %1 %2 %3 %&", "It only has a meaning inside #(…). For a remainder use mod."],
  ["gensym", "Count with an atom, or use random-uuid."],
  ["prefer-method", "Define a method for the exact dispatch value."],
  ["else", "Write :else in a cond."],
  ["null None undefined", "Write nil."],
  ["True False TRUE FALSE", "Write true or false."],
  ["break continue", "Use loop/recur, some, take-while, or reduce with reduced."],
  ["len length size", "Use count."],
  ["lambda function", "Write (fn [x] …)."],
  ["defun define", "Write (defn name [x] …) or (def name value)."],
  ["let*", "Use let, whose bindings already see the earlier ones."],
  ["!= <> /=", "Use not=."],
  ["&& || !", "Use and, or and not."],
  ["** expt", "Use Math/pow."],
  ["unless", "Use when-not."],
  ["append push", "Use conj for one item, and into or concat for many."],
  ["flat-map flatmap", "Use mapcat."],
  ["fold foldl", "Use reduce."],
  ["foreach for-each each", "Use doseq or run!."],
  ["uniq unique", "Use distinct."],
  ["mean average", "Use avg, or avg-by with a key."],
  ["median", "Sort the numbers and take the middle with nth."],
  ["count-by", "Write (frequencies (map f coll))."],
  ["index-by key-by", "Write (into {} (map (juxt f identity)) coll)."],
  ["pluck", "Write (map :key coll)."],
  ["where", 'Use filter with a function, such as #(= (:status %) "paid").'],
  ["find-first detect", "Write (first (filter pred coll))."],
  ["map-vals map-values", "Use (update-vals m f)."],
  ["map-keys", "Use (update-keys m f)."],
  ["values", "Use vals."],
  ["dissoc-in", "Write (update-in m path dissoc key)."],
  ["deep-merge", "Write it with merge-with and recursion."],
  ["in? member? has?", "Write (some #{x} coll), or use contains? with a set or a map."],
  ["all?", "Use every?."],
  ["enumerate", "Write (map-indexed vector coll)."],
  ["not-nil?", "Use some?."],
  ["not-empty?", "Use seq."],
  ["sort-desc order-by", "Write (sort-by keyfn > coll)."],
  ["Random. SecureRandom.", "Use rand, rand-int, rand-nth or shuffle."],
  ["Calendar/getInstance GregorianCalendar.", "Use java.time, such as LocalDate/parse."],
  ["with-local-vars var-set var-get", "Use an atom, with swap! and reset!."],
  ["MessageFormat/format StringJoiner. StringTokenizer.", "Use format, str/join or str/split."],
  ["to-string toString", "Use str."],
];

const byName = new Map(HINTS.flatMap(([names, hint]) => names.split(" ").map((name) => [name, hint] as const)));

export function hintFor(name: string): string | undefined {
  if (/^(clojure\.java\.|io\/|shell\/|http\/|File)/.test(name)) return byName.get("slurp");
  if (/^(Stack|Vector|Hashtable|ConcurrentHashMap)\.$/.test(name))
    return "Use a vector, map or set, in an atom if it must change.";
  if (/^(ctx|memory)\//.test(name)) return "Inputs are under data/, tools under tool/, and def keeps a value.";
  return byName.get(name);
}
