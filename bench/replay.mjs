import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { createRuntime } from "../dist/index.js";
import { figure, median, printTable, scratchFolder, throughput, timed } from "./measure.mjs";

// Records missions, and times `onceover corpus replay` on them from the start of its process to its end.
// Usage: node bench/replay.mjs [missions]

const MISSIONS = Number(process.argv[2] ?? 1000);
const ROUNDS = 3;
const dist = (path) => new URL(`../dist/${path}`, import.meta.url);

// A mission has two turns, five reads under pmap, a child agent and a write. No two missions share a program's text,
// so the compiler's cache is of no help.
const CONFIG = `import { agent, tool } from "${dist("index.js")}";
let serial = 0;
const reply = (program) => "\`\`\`clojure\\n" + program.replaceAll("NAME", "v" + serial++) + "\\n\`\`\`";
const LOOK = "(def orders (pmap (fn [NAME] (tool/order {:id NAME})) data/ids)) (count orders)";
const SETTLE = \`(let [NAME (->> orders (filter :damaged) (map :cents) (reduce + 0))
      note (tool/writer {:cents NAME})]
  (tool/refund {:cents NAME :note note :at (System/currentTimeMillis)})
  (return {:cents NAME :lucky (rand-int 100)}))\`;
export default {
  tools: {
    order: tool({ effect: "read", run: ({ id }) => ({ id, cents: 100 + (id % 977), damaged: id % 3 === 0 }) }),
    refund: tool({ run: () => ({ receipt: "r" }) }),
  },
  agents: {
    clerk: agent({ signature: "(ids [:int]) -> :map", prompt: "Settle.", tools: ["order", "refund", "writer"] }),
    writer: agent({ signature: "(cents :int) -> :string", prompt: "Write a note.", model: "writer" }),
  },
  models: {
    main: ({ messages }) => reply(messages.length === 1 ? LOOK : SETTLE),
    writer: () => reply('(let [NAME data/cents] (return (str "We owe you " NAME)))'),
  },
  defaultModel: "main",
};`;

const folder = scratchFolder();
const config = join(folder, "onceover.config.mjs");
writeFileSync(config, CONFIG);
const runtime = await createRuntime({ ...(await import(pathToFileURL(config))).default, store: join(folder, "store") });
await throughput(MISSIONS, 32, (n) => runtime.run("clerk", { ids: [0, 1, 2, 3, 4].map((id) => 5 * n + id) }));
const adding = await timed(() => runtime.corpus.add(join(folder, "corpus")));
await runtime.close();
if (adding.value.added.length !== MISSIONS) throw new Error(`Not all were added: ${adding.value.refused[0]?.reason}`);

const times = [];
for (let round = 0; round < ROUNDS; round++) {
  const args = [fileURLToPath(dist("cli/main.js")), "corpus", "replay", "corpus"];
  const { ms, value } = await timed(() => spawnSync(process.execPath, args, { cwd: folder, encoding: "utf8" }));
  if (value.stdout !== `replayed: ${MISSIONS}, diverged: 0\n`) throw new Error(value.stdout + value.stderr);
  times.push(ms);
}
printTable(
  [`${MISSIONS} missions`, "ms"],
  [
    ["`corpus.add`, which replays each", figure(adding.ms)],
    [`\`onceover corpus replay\`, median of ${ROUNDS}`, figure(median(times))],
  ],
);
