# `make up` writes the secrets to .env and starts this. See docs/deployment.md.
name: ddcf

x-database: &database
  DDCF_DATABASE_URL: postgresql://ddcf@postgres:5432/ddcf
  # Outside the URL, where it needs no escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?run `make .env`, which adds random keys and passwords to .env}

x-ddcf: &ddcf
  build: { context: ., dockerfile: docker/Dockerfile, target: serving }
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    migrate: { condition: service_completed_successfully }

services:
  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: ddcf
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run `make .env`, which adds random keys and passwords to .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that sets the database up listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ddcf]
      interval: 5s
      retries: 12

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    # Only a cache, so nothing is saved.
    command: [redis-server, --port, "6379", --save, "", --maxmemory, 512mb, --maxmemory-policy, allkeys-lru]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  migrate:
    <<: *ddcf
    restart: "no"
    command: [ddcf, migrate]
    environment: *database
    depends_on:
      postgres: { condition: service_healthy }

  trainer:
    <<: *ddcf
    build: { context: ., dockerfile: docker/Dockerfile, target: training }
    # The shell only leaves out the files that are not named.
    command:
      - sh
      - -c
      - exec ddcf train --every "$$RETRAIN_SECONDS" --keep "$$KEEP_MODELS" $${RATINGS:+"$$RATINGS"} $${ITEMS:+--items "$$ITEMS"}
    working_dir: /data
    environment:
      <<: *database
      RATINGS: ${RATINGS:-}
      ITEMS: ${ITEMS:-}
      RETRAIN_SECONDS: ${RETRAIN_SECONDS:-86400}
      KEEP_MODELS: ${KEEP_MODELS:-5}
    volumes: ["home:/var/lib/ddcf", "./data:/data:ro"]
    cpu_shares: 256 # The API goes first when both want the cores.

  api:
    <<: *ddcf
    command: [ddcf, serve, --host, 0.0.0.0, --port, "8000", --workers, "${WORKERS:-2}"]
    environment:
      <<: *database
      DDCF_REDIS_URL: redis://redis:6379/0
      DDCF_API_KEY: ${DDCF_API_KEY:?run `make .env`, which adds random keys and passwords to .env}
      DDCF_READ_KEY: ${DDCF_READ_KEY:?run `make .env`, which adds random keys and passwords to .env}
    volumes: ["home:/var/lib/ddcf"]
    ports: ["${BIND:-127.0.0.1}:${PORT:-8000}:8000"]
    stop_grace_period: 30s
    depends_on:
      migrate: { condition: service_completed_successfully }
      redis: { condition: service_healthy }
    healthcheck:
      # Not /readyz: before the first model, the API must be up to take ratings. Not urllib: it obeys HTTP_PROXY.
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
      interval: 10s
      start_period: 60s

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    secrets: [read_key]
    volumes:
      - ./docker/monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./docker/monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - metrics:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run `make .env`, which adds random keys and passwords to .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/ddcf.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./docker/monitoring/datasources.yml:/etc/grafana/provisioning/datasources/ddcf.yml:ro
      - ./docker/monitoring/dashboards.yml:/etc/grafana/provisioning/dashboards/ddcf.yml:ro
      - ./docker/monitoring/dashboard.json:/etc/grafana/dashboards/ddcf.json:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

secrets:
  read_key: { environment: DDCF_READ_KEY }

volumes:
  database:
  home:
  metrics:
  grafana:
