import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** A loopback proxy to Redis. Once `dropReplyTo` matches a request, that request is delivered and its reply is not. */
export async function startProxy(port) {
  const sockets = new Set();
  const proxy = { dropReplyTo: undefined, dropped: 0, isCut: false, cutsOnDrop: false };
  const server = createServer((client) => {
    if (proxy.isCut) return client.destroy();
    const redis = connect(port, "127.0.0.1");
    let isDoomed = false;
    for (const [socket, other] of [
      [client, redis],
      [redis, client],
    ]) {
      sockets.add(socket.setNoDelay());
      socket.on("error", () => {}).on("close", () => other.destroy());
    }
    client.on("data", (request) => {
      if (proxy.dropReplyTo?.test(request.toString("latin1"))) [isDoomed, proxy.dropReplyTo] = [true, undefined];
      redis.write(request);
    });
    redis.on("data", (reply) => {
      if (!isDoomed) return client.write(reply);
      proxy.dropped++;
      proxy.isCut = proxy.cutsOnDrop;
      redis.destroy();
    });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return Object.assign(proxy, { url: `redis://127.0.0.1:${server.address().port}` });
}
