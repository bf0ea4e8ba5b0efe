(ns triage
  "Escalates the overdue tickets of a queue, each with a summary."
  {:signature "(queue :string) -> [{id :int, summary :string}]"
   :tools [open_tickets escalate pick]})

;; An agent is a map. This one has no tools, so it can do nothing but answer.
(def summariser
  (agent {:params "(text :string)"
          :returns ":string"
          :prompt "Sum this ticket up in a few words: {{text}}"
          :mode :text}))

;; pick is registered in the config. It is handed a function, which travels to it as source.
(def overdue (tool/pick {:items (tool/open_tickets {:queue data/queue})
                         :keep (fn [ticket] (support/overdue? ticket))}))

(pmap (fn [{:keys [id text]}]
        (let [summary (summariser {:text text})]
          (tool/escalate {:id id :summary summary})
          {:id id :summary summary}))
      overdue)
