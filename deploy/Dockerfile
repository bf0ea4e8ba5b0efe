# A worker image for a project that has onceover in its package.json and an onceover.config.ts beside it.
#
#   docker build -f deploy/Dockerfile -t my-agents .
#
# A build sees only the project's folder. If onceover was installed by a path outside it, bring the package in first:
#
#   npm install "./$(npm pack --silent ../onceover | tail -1)"
#
# A checkout inside the folder works as it is, but leaves its build tools in the image.

FROM node:22-slim AS dependencies
WORKDIR /app
# The whole project, since a package that was installed by path is a file in it.
COPY . .
RUN npm ci --omit=dev && test -f node_modules/onceover/dist/cli/main.js \
  || { echo "The install failed. If onceover is outside this folder, see the top of deploy/Dockerfile." >&2; exit 1; }

FROM node:22-slim
ENV NODE_ENV=production
WORKDIR /app
COPY --from=dependencies /app .

# The image's `node` user, by number so that Kubernetes can tell that it is not root. It cannot write to /app, so a
# worker that was given no server's URL fails at once, and does not start a ledger of its own.
USER 1000:1000
EXPOSE 9464
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:9464/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]

# With no shell or npm in between, SIGTERM reaches the worker.
ENTRYPOINT ["node", "node_modules/onceover/dist/cli/main.js"]
CMD ["worker", "--health-port", "9464", "--health-host", "0.0.0.0"]
