# PostgreSQL and any number of workers, on one machine. From the project's root:
#
#   POSTGRES_PASSWORD=… docker compose -f deploy/compose.postgres.yaml up --build --scale worker=4
#
# The password goes into a URL, so make it of letters and digits: openssl rand -hex 24

name: onceover

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: onceover
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    # A worker holds up to 15 connections.
    command: ["postgres", "-c", "max_connections=200"]
    volumes:
      - database:/var/lib/postgresql/data
    ports:
      - 127.0.0.1:5432:5432
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "onceover"]
      interval: 5s
      start_period: 5m
    restart: unless-stopped

  worker:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      ONCEOVER_STORE: postgres://onceover:${POSTGRES_PASSWORD}@postgres:5432/onceover
    # The providers' keys and whatever your tools need.
    env_file:
      - path: ../.env
        required: false
    depends_on:
      postgres:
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
  database:
