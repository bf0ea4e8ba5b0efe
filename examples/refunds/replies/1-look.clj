;; Look at the orders before deciding anything.
(def cases
  (pmap (fn [ticket] (assoc ticket :found (tool/get_order {:order (:order ticket)})))
        data/tickets))

(map (fn [c] [(:ticket c) (:reason c) (:age_days (:found c))]) cases)
