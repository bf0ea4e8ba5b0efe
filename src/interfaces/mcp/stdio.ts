import { Writable } from "node:stream";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import type { ServerMaker } from "./server.ts";

/** Gives the only way to stdout. Until it is released, whatever else is written there goes to stderr. */
export function reserveStdout(): { output: Writable; release(): void } {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr);
  return {
    output: new Writable({ write: (chunk, _encoding, written) => void write(chunk, written) }),
    release() {
      stdout.write = write;
    },
  };
}

/** Serves until the client closes stdin, or `signal` is aborted. */
export async function serveOverStdio(makeServer: ServerMaker, output: Writable, signal: AbortSignal): Promise<void> {
  const transport = new StdioServerTransport(process.stdin, output);
  const connection = serveStdio(() => makeServer(), { transport });
  await new Promise<void>((resolve) => {
    // The transport also closes itself on a message that is too large, or a pipe that breaks.
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
    signal.addEventListener("abort", () => resolve());
    if (signal.aborted) resolve();
  });
  await connection.close();
}
