# PostgreSQL, MinIO and a worker, for trying things out. After `docker compose up`:
#
#   psql postgres://postgres:metastore@127.0.0.1:5432/metastore
#   SELECT metastore.add_storage('lake', 's3://lake/', 's3://lake/tmp/', '{"endpoint": "http://minio:9000"}');
#
# The dashboard is at http://127.0.0.1:9464/. Any user name will do; the password is HTTP_TOKEN, or "metastore".

x-metastore: &metastore
  build: .
  init: true
  environment:
    DATABASE_URL: postgres://postgres:${POSTGRES_PASSWORD:-metastore}@postgres/metastore
    AWS_ACCESS_KEY_ID: metastore
    AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:-metastore}
    PG_METASTORE_HTTP_TOKEN: ${HTTP_TOKEN:-metastore}

x-minio: &minio
  image: minio/minio:RELEASE.2024-12-18T13-15-44Z

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_DB: metastore
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-metastore}
    ports: ['127.0.0.1:${POSTGRES_PORT:-5432}:5432']
    volumes: ['postgres:/var/lib/postgresql/data']
    healthcheck:
      # Over TCP, because the image first runs a short-lived server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      retries: 30

  minio:
    <<: *minio
    command: [server, /data]
    environment:
      MINIO_ROOT_USER: metastore
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:-metastore}
      MINIO_UPDATE: 'off'
      MINIO_BROWSER: 'off'
    ports: ['127.0.0.1:${MINIO_PORT:-9000}:9000']
    volumes: ['minio:/data']
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 2s
      retries: 30

  create-bucket:
    <<: *minio
    entrypoint: [mc, mb, --ignore-existing, store/lake]
    environment:
      MC_HOST_store: http://metastore:${MINIO_PASSWORD:-metastore}@minio:9000
    depends_on:
      minio: { condition: service_healthy }

  migrate:
    <<: *metastore
    command: [migrate]
    depends_on:
      postgres: { condition: service_healthy }

  worker:
    <<: *metastore
    command:
      - worker
      # PostgreSQL reads views through this port. It is not published outside the Compose network.
      - --query-port=5433
      - --query-host=0.0.0.0
      - --query-advertise=worker
      - --http-port=9464
      - --http-host=0.0.0.0
    ports: ['127.0.0.1:${HTTP_PORT:-9464}:9464']
    restart: unless-stopped
    stop_grace_period: 1m
    volumes: ['files:/data']
    depends_on:
      migrate: { condition: service_completed_successfully }
      create-bucket: { condition: service_completed_successfully }

volumes:
  postgres:
  minio:
  files:
