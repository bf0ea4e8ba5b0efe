import { read } from "../dist/lisp/reader.js";

/** The sum is written into the program's JavaScript, so that V8 has not seen that either. */
function programFor({ lisp }, serial) {
  const source = lisp.replaceAll(/\bdata\/([\w-]+)/g, "(:$1 loaded)");
  const { at } = read(source).at(-1);
  return `(+ ${serial} 1)
(def loaded (tool/load {}))
${source.slice(0, at)}
(let [answer ${source.slice(at)}
      saved (tool/save {:job data/job :answer answer})]
  (return {:receipt (:receipt saved)}))`;
}

/** Gives a function that makes a workload's mission ready, so that writing its program is not timed. */
export async function startAgent({ agent, createRuntime, tool }, store, service) {
  let reply;
  const rt = await createRuntime({
    store,
    tools: {
      load: tool({ effect: "read", signature: "() -> :map", run: service.load }),
      save: tool({
        signature: "(job :string, answer :any) -> {receipt :string}",
        once: { key: ({ job }) => job },
        run: service.save,
      }),
    },
    agents: {
      analyst: agent({
        signature: "(job :string) -> {receipt :string}",
        prompt: "Work out {{job}}, and save the answer.",
        tools: ["load", "save"],
      }),
    },
    models: { main: () => reply },
  });
  return (workload, job, serial) => {
    reply = `\`\`\`clojure\n${programFor(workload, serial)}\n\`\`\``;
    return () => rt.run("analyst", { job }, { mission: job });
  };
}
