import { agent, tool } from "onceover";

// In this folder: onceover run triage.clj --input '{"queue": "billing"}'
// No live model is used: the alias below answers with a ticket's first sentence. Add --model provider:id for a live one.

const tickets = [
  { id: 1, queue: "billing", plan: "gold", hours: 9, text: "I was charged twice. Both payments are on my card." },
  { id: 2, queue: "billing", plan: "standard", hours: 9, text: "Where is my invoice? I need it by Friday." },
  { id: 3, queue: "billing", plan: "standard", hours: 70, text: "My refund has not come. It was promised in May." },
  { id: 4, queue: "shipping", plan: "gold", hours: 30, text: "The parcel is lost. Tracking stopped a week ago." },
];

export default {
  tools: {
    open_tickets: tool({
      description: "The open tickets of a queue.",
      signature: "(queue :string) -> [{id :int, plan :string, hours :int, text :string}]",
      effect: "read",
      run: ({ queue }) => tickets.filter((ticket) => ticket.queue === queue),
    }),
    escalate: tool({
      description: "Hands a ticket to a manager.",
      signature: "(id :int, summary :string) -> :bool",
      run: ({ id, summary }) => {
        console.error(`escalated ${id}: ${summary}`);
        return true;
      },
    }),
  },
  agents: {
    pick: agent({ signature: "(items [:map], keep :fn) -> [:map]", program: "(filter data/keep data/items)" }),
  },
  preludes: ["support.clj"],
  models: { main: ({ messages }) => /: (.*?[.?])/.exec(messages[0].content)[1] },
};
