# Redis and any number of workers, on one machine. From the project's root, with redis.conf there:
#
#   REDIS_PASSWORD=… docker compose -f deploy/compose.yaml up --build --scale worker=4
#
# The password goes into a URL, so make it of letters and digits: openssl rand -hex 24

name: onceover

services:
  redis:
    image: redis:7.4
    command: ["redis-server", "/etc/redis/redis.conf", "--requirepass", "${REDIS_PASSWORD:?set REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes:
      - ../redis.conf:/etc/redis/redis.conf:ro
      - ledger:/data
    ports:
      - 127.0.0.1:6379:6379
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 5m
    restart: unless-stopped

  worker:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      ONCEOVER_STORE: redis://:${REDIS_PASSWORD}@redis:6379
    # The providers' keys and whatever your tools need.
    env_file:
      - path: ../.env
        required: false
    depends_on:
      redis:
        condition: service_healthy
    deploy:
      replicas: 2
    # Longer than the toolTimeoutMs limit, so that a write in flight settles before the kill.
    stop_grace_period: 75s
    init: true
    read_only: true
    tmpfs: ["/tmp"]
    cap_drop: ["ALL"]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  ledger:
