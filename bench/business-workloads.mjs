// Whole jobs over data as services give it: optional fields, nested lists, free text and unique identifiers.

const WORDS = "refund late parcel login error invoice please help broken charge twice account reset slow".split(" ");
const mix = (index, salt) => (Math.imul(index + 1, 2654435761 + 2 * salt) >>> 8) % 1_000_003;
const sentence = (index, length) => Array.from({ length }, (_, at) => WORDS[mix(index, at) % WORDS.length]).join(" ");
const identifier = (prefix, index) => `${prefix}_${mix(index, 1).toString(36)}${index.toString(36)}`;

const tickets = (count) =>
  Array.from({ length: count }, (_, index) => ({
    id: identifier("tkt", index),
    subject: sentence(index, 6),
    priority: ["low", "normal", "high", "urgent"][mix(index, 2) % 4],
    ...(mix(index, 3) % 3 ? { assignee: { name: `agent${mix(index, 4) % 40}`, team: `t${mix(index, 4) % 5}` } } : {}),
    ...(mix(index, 5) % 2 ? { closed_after: mix(index, 6) % 900 } : {}),
    tags: WORDS.slice(mix(index, 7) % 12).slice(0, mix(index, 8) % 4),
  }));

const payments = (count, salt) =>
  Array.from({ length: count }, (_, index) => ({
    reference: identifier("pay", index),
    email: `user${mix(index, 9) % 5000}@Example${index % 7}.com`,
    amount: (mix(index, 10) % 90000) / 100 + (mix(index, salt) % 50 ? 0 : 1),
  }));

const events = (count) =>
  Array.from({ length: count }, (_, index) => ({
    user: `u${mix(index, 11) % 800}`,
    at: 1_700_000_000_000 + index * 9000,
    ...[{ type: "view", path: `/p/${index % 300}` }, { type: "buy", cents: index % 7000 }, { type: "leave" }][
      mix(index, 12) % 3
    ],
  }));

export const businessWorkloads = {
  "triage-8k": {
    data: () => ({ tickets: tickets(8000) }),
    lisp: `(defn score [{:keys [priority tags subject]}]
  (+ (case priority "urgent" 10 "high" 5 "normal" 2 0) (count tags) (if (str/includes? subject "refund") 3 0)))
(->> data/tickets (remove :closed_after)
  (map (fn [t] {:id (:id t) :team (get-in t [:assignee :team] "none") :score (score t)}))
  (sort-by :score >) (take 200))`,
    js: `const score = ({ priority, tags, subject }) =>
  (({ urgent: 10, high: 5, normal: 2 })[priority] ?? 0) + tags.length + (subject.includes("refund") ? 3 : 0);
return data.tickets.filter((t) => t.closed_after === undefined)
  .map((t) => ({ id: t.id, team: t.assignee?.team ?? "none", score: score(t) }))
  .sort((a, b) => b.score - a.score).slice(0, 200);`,
  },
  "reconcile-10k": {
    data: () => ({ ours: payments(10000, 13), bank: payments(9800, 14) }),
    lisp: `(let [bank (zipmap (map :reference data/bank) data/bank)]
  (vec (for [{:keys [reference amount email]} data/ours
             :let [match (bank reference)]
             :when (or (nil? match) (> (abs (- amount (:amount match))) 0.005))]
    {:reference reference :email (str/lower-case email) :problem (if match "differs" "missing")})))`,
    js: `const bank = new Map(data.bank.map((p) => [p.reference, p]));
return data.ours.flatMap(({ reference, amount, email }) => {
  const match = bank.get(reference);
  if (match && Math.abs(amount - match.amount) <= 0.005) return [];
  return [{ reference, email: email.toLowerCase(), problem: match ? "differs" : "missing" }];
});`,
  },
  "sessions-20k": {
    data: () => ({ events: events(20000) }),
    lisp: `(->> (group-by :user data/events)
  (mapv (fn [[user events]]
    {:user user
     :sessions (inc (count (filter (fn [[a b]] (> (- (:at b) (:at a)) 1800000)) (partition 2 1 events))))
     :spent (reduce + 0 (keep :cents events))
     :pages (count (set (keep :path events)))})))`,
    js: `const by = new Map();
for (const e of data.events) by.get(e.user)?.push(e) ?? by.set(e.user, [e]);
return [...by].map(([user, events]) => ({
  user,
  sessions: 1 + events.filter((e, i) => i > 0 && e.at - events[i - 1].at > 1800000).length,
  spent: events.reduce((sum, e) => sum + (e.cents ?? 0), 0),
  pages: new Set(events.filter((e) => e.path).map((e) => e.path)).size,
}));`,
  },
  "redact-8k": {
    data: () => ({ tickets: tickets(8000) }),
    lisp: `(mapv (fn [t] (cond-> (-> t (dissoc :subject) (update :priority str/upper-case))
  (:assignee t) (assoc-in [:assignee :name] "hidden"))) data/tickets)`,
    js: `return data.tickets.map(({ subject, ...t }) => ({
  ...t, priority: t.priority.toUpperCase(), ...(t.assignee && { assignee: { ...t.assignee, name: "hidden" } }),
}));`,
  },
  "loans-2k": {
    data: () => ({ loans: payments(2000, 13).map(({ amount }, id) => ({ owed: amount * 20, rate: 1 + (id % 9) })) }),
    lisp: `(frequencies (for [{:keys [owed rate]} data/loans]
  (loop [left owed months 0]
    (if (<= left 0) (quot months 12) (recur (- (* left (+ 1 (/ rate 1200.0))) 180) (inc months))))))`,
    js: `const years = {};
for (const { owed, rate } of data.loans) {
  let months = 0;
  for (let left = owed; left > 0; months++) left = left * (1 + rate / 1200) - 180;
  years[Math.trunc(months / 12)] = (years[Math.trunc(months / 12)] ?? 0) + 1;
}
return years;`,
  },
};
