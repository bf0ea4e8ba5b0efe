import { agent, tool } from "onceover";
import { playback } from "./playback.ts";

const SALES: Record<string, number[]> = {
  bakery: [450, 1280, 320],
  florist: [5400, 2750],
  garage: [18900, 7600, 4150],
  kiosk: [210, 990],
};

const sales = tool({
  description: "A shop's card sales for the day",
  signature: "(shop :string) -> [{cents :int}]",
  effect: "read",
  run: ({ shop }) => (SALES[shop] ?? []).map((cents) => ({ cents })),
});

const bookkeeper = agent({
  signature: "(shop :string) -> {payout :int}",
  prompt: "Work out the payout of the {{shop}}. Each sale costs 30 cents plus 29 in every 1000, rounded down.",
  tools: ["sales"],
});

export default {
  tools: { sales },
  agents: { bookkeeper },
  models: { playback },
};
