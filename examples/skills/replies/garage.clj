(def cut #(+ 30 (quot (* % 29) 1000)))

(defn take-home [row]
  (- (-> row :cents)
     (-> row :cents cut)))

(return {:payout (->> (tool/sales {:shop data/shop}) (map take-home) (reduce + 0))})
