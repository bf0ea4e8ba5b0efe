(defn refund [{:keys [id cents]}]
  (try
    (tool/refund {:order id :cents cents})
    "refunded"
    (catch Exception e
      (if (= :already-done (:reason (ex-data e))) "already refunded" (throw e)))))

(def first-tickets
  (set (map (comp :ticket first) (vals (group-by :order cases)))))

(defn decide [{:keys [ticket reason found]}]
  (cond
    (nil? found) "no such order"
    (not (first-tickets ticket)) "duplicate"
    (and (= reason "changed-mind") (> (:age_days found) 30)) "too late"
    :else (refund found)))

(return (mapv (fn [c] {:ticket (:ticket c) :decision (decide c)}) cases))
