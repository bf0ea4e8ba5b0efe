(ns support
  "What the support desk knows about its tickets."
  {:requires [open_tickets]})

(def ^:private hours-allowed {"gold" 4 "standard" 48})

(defn overdue?
  "Whether a ticket has waited longer than its plan allows."
  {:signature "(ticket {plan :string, hours :int}) -> :bool"}
  [ticket]
  (> (:hours ticket) (hours-allowed (:plan ticket))))
