import { agent } from "../../../src/index.ts";
import { counted, startRuntime } from "../../support/runtime.ts";

/** A runtime whose writes all need approval. `sent` is what reached the services, in order. */
export async function shop({ rules = {}, tools: more = {}, ...options } = {}) {
  const sent = [];
  const service = (name, signature, result) =>
    counted({
      ...(!rules[name]?.input && { signature }),
      approval: true,
      ...rules[name],
      run(args) {
        const answer = rules[name]?.run?.(args) ?? result(args);
        sent.push([name, args]);
        return answer;
      },
    });
  const tools = {
    refund: service("refund", "(order :string, cents :int) -> {id :string}", ({ order }) => ({ id: `re-${order}` })),
    charge: service("charge", "(order :string, cents :int) -> {id :string}", ({ order }) => ({ id: `ch-${order}` })),
    ship: service("ship", "(order :string, charge :string?) -> {parcel {code :string}}", ({ order }) => ({
      parcel: { code: `p-${order}` },
    })),
    mail: service("mail", "(to :string, text :string) -> :bool", () => true),
    ...more,
  };
  const agents = { clerk: agent({ prompt: "Settle.", tools: Object.keys(tools) }), ...options.agents };
  const rt = await startRuntime({ ...options, tools, agents });
  const apply = ({ plan }, decision = {}) => rt.plans.apply(plan.id, { by: "ann", ...decision });
  return { rt, sent, apply, tools };
}

export const order = (id) => `
  (let [{charge :id} (tool/charge {:order "${id}" :cents 900})
        shipped (tool/ship {:order "${id}" :charge charge})]
    (tool/mail {:to "kim" :text (str "Parcel " (get-in shipped [:parcel :code]) " is paid by " charge)})
    charge)`;

export const sentFor = (id) => [
  ["charge", { order: id, cents: 900 }],
  ["ship", { order: id, charge: `ch-${id}` }],
  ["mail", { to: "kim", text: `Parcel p-${id} is paid by ch-${id}` }],
];
