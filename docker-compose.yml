# A whole cluster on one machine. It needs three secrets in .env:
#
#   for name in DROVER_TOKEN NATS_TOKEN STORE_PASSWORD; do echo "$name=$(openssl rand -hex 24)"; done > .env
#   docker compose up --build --wait
name: drover

x-settings: &settings
  DROVER_NATS_URL: nats://${NATS_TOKEN:?set it in .env}@nats:4222
  DROVER_STORES: "\
    http://drover:${STORE_PASSWORD:?set it in .env}@store1:9000/drover?host=host1&rack=rack1&public=http://127.0.0.1:9001,\
    http://drover:${STORE_PASSWORD}@store2:9000/drover?host=host2&rack=rack2&public=http://127.0.0.1:9002,\
    http://drover:${STORE_PASSWORD}@store3:9000/drover?host=host3&rack=rack3&public=http://127.0.0.1:9003"
  # For s3:// locations. A name with no value is passed on only if .env or the shell sets it.
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  AWS_PROFILE:
  AWS_ROLE_ARN:
  AWS_ROLE_SESSION_NAME:
  AWS_WEB_IDENTITY_TOKEN_FILE:
  AWS_REGION:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:
  AWS_ENDPOINT_URL_S3:
  AWS_ENDPOINT_URL_STS:
  AWS_CA_BUNDLE:
  AWS_MAX_ATTEMPTS:
  AWS_EC2_METADATA_DISABLED:
  DROVER_S3_REQUESTER_PAYS:
  DROVER_S3_ENCRYPTION:
  DROVER_S3_KMS_KEY:
  DROVER_S3_ADDRESSING:

x-drover: &drover
  build: {context: ., dockerfile: infra/Dockerfile}
  volumes: ["${AWS_FILES:-no-aws-files}:/home/drover/.aws:ro"]
  restart: unless-stopped
  depends_on:
    nats: {condition: service_healthy}
    store1: {condition: service_healthy}
    store2: {condition: service_healthy}
    store3: {condition: service_healthy}

x-worker: &worker
  <<: *drover
  command: [worker]
  stop_grace_period: 35s # longer than DROVER_DRAIN_TIMEOUT

x-checks: &checks
  interval: 2s
  timeout: 5s
  retries: 30

# The maintained fork of MinIO. On a host with four drives, mount each and
# serve /data/{1...4}.
x-store: &store
  image: pgsty/silo:RELEASE.2026-08-06T00-00-00Z
  command: [server, --address, "0.0.0.0:9000", /data]
  restart: unless-stopped
  environment:
    MINIO_ROOT_USER: drover
    MINIO_ROOT_PASSWORD: ${STORE_PASSWORD}
    MINIO_BROWSER: "off"
    MINIO_UPDATE: "off"
  healthcheck:
    <<: *checks
    test: [CMD, curl, -fsS, "http://127.0.0.1:9000/minio/health/cluster"]

services:
  nats:
    image: nats:2.15.3-alpine
    command: [--config, /etc/nats/drover.conf, --addr, 0.0.0.0]
    restart: unless-stopped
    environment:
      QUOTED_TOKEN: '"${NATS_TOKEN}"'
    volumes: ["nats:/data", "./infra/nats.conf:/etc/nats/drover.conf:ro"]
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -O, "-", "http://127.0.0.1:8222/healthz"]

  store1:
    <<: *store
    ports: ["127.0.0.1:9001:9000"]
    volumes: ["store1:/data"]
  store2:
    <<: *store
    ports: ["127.0.0.1:9002:9000"]
    volumes: ["store2:/data"]
  store3:
    <<: *store
    ports: ["127.0.0.1:9003:9000"]
    volumes: ["store3:/data"]

  coordinator:
    <<: *drover
    command: [coordinator]
    environment:
      <<: *settings
      DROVER_LISTEN: 0.0.0.0:7070
      DROVER_TOKEN: ${DROVER_TOKEN:?set it in .env}
      DROVER_READ_TOKEN: ${DROVER_READ_TOKEN:-}
    ports: ["127.0.0.1:7070:7070"]
    healthcheck:
      <<: *checks
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:7070/readyz')"]

  worker1:
    <<: *worker
    environment: {<<: *settings, DROVER_HOST: host1}
  worker2:
    <<: *worker
    environment: {<<: *settings, DROVER_HOST: host2}
  worker3:
    <<: *worker
    environment: {<<: *settings, DROVER_HOST: host3}

  # Has no store, so there may be any number: docker compose up -d --scale worker=4 worker
  worker:
    <<: *worker
    environment: *settings

volumes:
  no-aws-files:
  nats:
  store1:
  store2:
  store3:
