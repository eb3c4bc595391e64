# Put POSTGRES_PASSWORD and REDIS_PASSWORD in .env, then: docker compose up -d
# See docs/operating.md.

x-cobeam: &cobeam
  build:
    context: .
    args:
      TORCH_INDEX: https://download.pytorch.org/whl/cpu
  init: true
  environment:
    COBEAM_DB: postgresql://cobeam@postgres/cobeam
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    COBEAM_BROKER: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}@redis/0
    COBEAM_API_KEYS: ${COBEAM_API_KEYS:-}
    HF_TOKEN: ${HF_TOKEN:-}

x-worker: &worker
  <<: *cobeam
  command: [worker]
  restart: unless-stopped
  stop_grace_period: 30s
  volumes: ["models:/models"]
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }
  healthcheck:
    test: [CMD-SHELL, 'cobeam status --workers --format csv | grep -q "^$$(hostname):"']
    interval: 60s
    timeout: 30s
    start_period: 60s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: cobeam
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["data:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cobeam]
      interval: 5s
      retries: 20

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds only job ids, which the workers publish again from SQL.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    ports: ["127.0.0.1:6379:6379"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 20

  migrate:
    <<: *cobeam
    command: [migrate]
    restart: on-failure
    depends_on:
      postgres: { condition: service_healthy }

  worker:
    <<: *worker
    # The empty name is the profile that applies when none is named.
    profiles: ["", cpu]
    image: cobeam:cpu

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    image: cobeam:cuda
    build: .
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

volumes:
  data:
  models:
