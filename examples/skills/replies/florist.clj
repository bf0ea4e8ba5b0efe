(defn card-charge [amount] (+ 30 (quot (* amount 29) 1000)))
(defn after-fees [s] (- (:cents s) (card-charge (:cents s))))

(let [sold (tool/sales {:shop data/shop})]
  (return {:payout (apply + (mapv after-fees sold))}))
