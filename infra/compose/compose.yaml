# One server: an S3 store, Prefect, a Dask scheduler with workers, and the scheduled flows. See docs/containers.md.
# Only Prefect and S3 are published, on loopback. The other services have no way out.
name: cryproc

x-cryproc: &cryproc
  image: ${CRYPROC_IMAGE:-cryproc}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [inside]

x-s3: &s3
  AWS_ENDPOINT_URL: http://s3:9000
  AWS_ACCESS_KEY_ID: ${S3_USER:-cryproc}
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?choose a password of at least 8 characters}

x-recordings: &recordings ${RECORDINGS:?name the folder of recordings}:/recordings:ro

services:
  s3:
    image: ${S3_IMAGE:-minio/minio:RELEASE.2025-09-07T16-13-09Z}
    entrypoint: [sh, -c, "mkdir -p /data/cryproc && exec minio server /data"]
    restart: unless-stopped
    environment:
      MINIO_ROOT_USER: ${S3_USER:-cryproc}
      MINIO_ROOT_PASSWORD: ${S3_PASSWORD:?}
      MINIO_UPDATE: "off"
      MINIO_CALLHOME_ENABLE: "off"
    volumes: ["s3:/data"]
    networks: [inside, published]
    ports: ["127.0.0.1:9000:9000"]

  prefect:
    <<: *cryproc
    command: [prefect, server, start, --host, 0.0.0.0, --analytics-off]
    environment:
      PREFECT_HOME: /var/lib/cryproc
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?choose a password}
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /tmp/ui
    volumes: ["prefect:/var/lib/cryproc"]
    networks: [inside, published]
    ports: ["127.0.0.1:4200:4200"]
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 10s
      start_period: 2m

  certificate:
    <<: *cryproc
    restart: "no"
    command:
      - python
      - -c
      - |
        from pathlib import Path
        from cryproc.execution.certificate import FILE_NAME, write_certificate
        if not Path("/var/lib/cryproc", FILE_NAME).exists():
            write_certificate(Path("/var/lib/cryproc"))
    volumes: ["certificate:/var/lib/cryproc"]

  scheduler:
    <<: *cryproc
    command: >-
      dask scheduler --protocol tls --port 8786 --no-dashboard --dashboard-address 127.0.0.1:0
      --tls-ca-file /var/lib/cryproc/run.pem --tls-cert /var/lib/cryproc/run.pem
    environment:
      DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES: "0" # cryproc retries the job of a lost worker itself.
    volumes: ["certificate:/var/lib/cryproc:ro"]
    depends_on: { certificate: { condition: service_completed_successfully } }

  workers:
    <<: *cryproc
    command: >-
      python -m cryproc.execution.worker tls://scheduler:8786
      --certificate /var/lib/cryproc/run.pem --processes ${WORKERS:-4}
    environment: *s3
    volumes: ["certificate:/var/lib/cryproc:ro", *recordings]
    depends_on: [scheduler]

  flows:
    <<: *cryproc
    command: >-
      cryproc serve /recordings --out s3://cryproc/study --name study
      --cluster tls://scheduler:8786 --workers ${WORKERS:-4} --timezone ${TIMEZONE:-UTC}
    environment:
      <<: *s3
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?}
      DASK_DISTRIBUTED__COMM__TLS__CA_FILE: /var/lib/cryproc/run.pem
      DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: /var/lib/cryproc/run.pem
    volumes: ["certificate:/var/lib/cryproc:ro", *recordings]
    depends_on:
      prefect: { condition: service_healthy }
      s3: { condition: service_started }
      workers: { condition: service_started }

networks:
  inside: { internal: true }
  published: {}

volumes:
  certificate: {}
  prefect: {}
  s3: {}
