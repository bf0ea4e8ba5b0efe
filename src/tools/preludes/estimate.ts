/** Sample-and-estimate, for programs that adapt to their budget. Attach it with `preludes: [estimatePrelude]`. */
export const estimatePrelude = {
  file: "estimate.clj",
  source: `(ns estimate
  "Visit every item when the budget allows it, and otherwise a random sample. For reads only.")

(defn affordable
  "How many items the budget covers, given what one takes: any of {:tool-calls :model-calls :tokens :cost}. Leaves 20% unspent, or 1 - :share."
  [each]
  (let [budget (budget/remaining)
        left (assoc budget :tokens (:remaining (:tokens budget)))
        used (filter #(pos? (get each % 0)) [:tool-calls :model-calls :tokens :cost])]
    (when (empty? used)
      (throw (ex-info "Say what one item takes, as in {:model-calls 1}." each)))
    (long (apply min 1000000000 (map #(/ (* (get each :share 0.8) (get left %)) (get each %)) used)))))

(defn sample
  "All of the items if the budget covers them, and otherwise as many as it does, drawn at random."
  [each items]
  (let [n (affordable each)]
    (if (<= (count items) n) (vec items) (vec (take n (shuffle items))))))

(defn- margin [values size]
  (let [n (count values)
        mean (/ (reduce + values) n)
        variance (/ (reduce + (map #(* (- % mean) (- % mean)) values)) (dec n))]
    (* 1.96 size (Math/sqrt (* (/ variance n) (- 1 (/ n size)))))))

(defn total
  "The sum of (f item), where true counts as 1, over the items or scaled up from a sample: {:value :exact :sampled :of :margin}. The margin is of a 95% interval, and nil if the sample shows no spread."
  [each f items]
  (let [chosen (sample each items)
        n (count chosen)
        size (count items)
        values (pmap #(let [v (f %)] (cond (number? v) v v 1 :else 0)) chosen)
        sum (reduce + values)
        facts {:exact (= n size) :sampled n :of size}]
    (cond
      (= n size) (assoc facts :value sum :margin 0)
      (zero? n) (throw (ex-info "The budget does not cover even one item." facts))
      :else (assoc facts
                   :value (/ (* 1.0 sum size) n)
                   :margin (when (next (distinct values)) (margin values size))))))
`,
};

/** Add it to an agent's prompt. Its effect has not been measured on a live model, so no prompt has it by default. */
export const budgetCard = `Your budget is limited, and running out ends the task with no answer.
(budget/remaining) gives {:tool-calls :model-calls :cost :wall-ms :tokens {:remaining}}. Check it in the program before making one call for each of many items.
If it does not cover them all, estimate from a sample and say so: (estimate/total {:model-calls 1} f items) gives {:value :exact :margin}, and (estimate/sample {:tool-calls 1} items) gives the items that you can afford.
Never sample writes.`;
