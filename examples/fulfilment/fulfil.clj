;; Everything that can be undone comes first. The mail cannot be, so it is sent once the saga has ended well.
(let [{:keys [order item amount]} data/order
      parcel (saga
               (tool/reserve {:order order :item item})
               (tool/charge {:order order :amount amount})
               (let [answer (wait/signal "bank" {:timeout data/patience})]
                 (when-not (:confirmed answer)
                   (fail (if answer "The bank refused the charge." "The bank did not answer in time."))))
               (tool/ship {:order order}))]
  (tool/mail {:order order :text (str "Your parcel is " (:id parcel) ".")})
  (:id parcel))
