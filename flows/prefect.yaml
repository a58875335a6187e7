# Deployments for Prefect work pools. `cryproc serve` needs none of this. From the repository's root:
#
#   export CRYPROC_INPUT=s3://recordings/cohort CRYPROC_OUT=s3://results/study
#   prefect deploy --prefect-file flows/prefect.yaml --name '*/process'
#   CRYPROC_IMAGE=... prefect deploy --prefect-file flows/prefect.yaml --name '*/kubernetes'
#
# Keys never belong in this file. Give them to the Prefect worker, or to the pool's pods as a Secret.
name: cryproc

definitions:
  quiet: &quiet
    DO_NOT_TRACK: "1"
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: "false"

  every_deployment: &every_deployment
    parameters:
      study: # Also: tasks, method, model, adapt, measures, config, workers, cluster.
        input: "{{ $CRYPROC_INPUT }}"
        out: "{{ $CRYPROC_OUT }}"
    concurrency_limit: { limit: 1, collision_strategy: CANCEL_NEW }

  # For a worker that has cryproc installed, and this repository at the same path.
  process: &process
    <<: *every_deployment
    name: process
    pull:
      - prefect.deployments.steps.set_working_directory: { directory: "{{ $PWD }}" }
    work_pool:
      name: cryproc-process
      job_variables: { env: *quiet }

  # The image holds the code, so the entry points are modules.
  kubernetes: &kubernetes
    <<: *every_deployment
    name: kubernetes
    pull:
      - prefect.deployments.steps.set_working_directory: { directory: /tmp }
    work_pool:
      name: cryproc-kubernetes
      job_variables: { env: *quiet, image: "{{ $CRYPROC_IMAGE }}", finished_job_ttl: 86400 }

  nightly: &nightly [{ cron: "0 2 * * *", timezone: UTC }]
  retrain: &retrain [{ cron: "0 12 * * 0", timezone: UTC }]
  evaluate: &evaluate [{ cron: "0 7 * * 1", timezone: UTC }]

deployments:
  - { <<: *process, entrypoint: "flows/cohort.py:nightly", schedules: *nightly }
  - { <<: *process, entrypoint: "flows/cohort.py:retrain", schedules: *retrain }
  - { <<: *process, entrypoint: "flows/cohort.py:evaluate", schedules: *evaluate }
  - { <<: *kubernetes, entrypoint: cryproc.orchestration.deployments.nightly, schedules: *nightly }
  - { <<: *kubernetes, entrypoint: cryproc.orchestration.deployments.retrain, schedules: *retrain }
  - { <<: *kubernetes, entrypoint: cryproc.orchestration.deployments.evaluate, schedules: *evaluate }
