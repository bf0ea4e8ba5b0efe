(defn fee [cents]
  (+ 30 (quot (* cents 29) 1000)))

(defn net-cents
  "What is left of a card sale once its fee is paid."
  [sale]
  (- (:cents sale) (fee (:cents sale))))

(return {:payout (reduce + (map net-cents (tool/sales {:shop data/shop})))})
