// The config of the workers in scripts/check-controls.mjs. Its tools call a separate service.
import { agent, Declined, tool } from "../../../dist/index.js";

const { service, store, max, perSecond } = JSON.parse(process.env.CLUSTER_SETTINGS);

async function run(args) {
  const body = JSON.stringify(args);
  const answer = await (await fetch(`${service}/pay`, { method: "POST", body })).json();
  if (answer.declined) throw new Declined(answer.declined, answer);
  return answer;
}

const quota = { key: ({ customer }) => customer, amount: ({ cents }) => cents, max };

export default {
  store,
  sandboxes: 1,
  limits: { leaseMs: 3000 },
  policies: { all: () => "approve" },
  tools: { pay: tool({ quota, run }), post: tool({ requestsPerMinute: perSecond * 60, run }) },
  agents: {
    payer: agent({ signature: "(payment :map) -> :any", program: "(tool/pay data/payment)", tools: ["pay"] }),
    poster: agent({
      signature: "(ids [:string]) -> :int",
      program: "(count (pmap #(tool/post {:id %}) data/ids))",
      tools: ["post"],
    }),
  },
};
