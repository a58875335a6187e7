# Built from containers/Containerfile. The driver and the workers use the same one.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: [] # Names.

# The arguments of `cryproc run`: s3:// prefixes, or paths in `volumes`.
input: ""
out: ""
args: [] # For example [--task, phases].
# The settings file, as TOML text. The chart adds [cluster.kubernetes]. It goes into a ConfigMap: no keys here.
settings: ""

# Names of existing Secrets, whose entries become the environment of the driver and the workers:
# AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_ENDPOINT_URL.
secrets: []

# A cron expression gives a CronJob. Without one, each install or upgrade runs a Job.
schedule: ""
timeZone: Etc/UTC

driver:
  resources:
    requests: { cpu: 500m, memory: 2Gi }
    limits: { cpu: "1", memory: 4Gi }

workers:
  most: 8 # Workers at once; a pod runs one for each of its cores.
  cores: 1
  memoryGb: 2 # Of one pod.

# For the driver and the workers alike. A volume that holds the store must be ReadWriteMany.
volumes: []
volumeMounts: []
nodeSelector: {}
tolerations: []

networkPolicy:
  enabled: true
  # The release's pods accept connections only from each other. If rules are listed here, they also reach only
  # each other, DNS and these. List your S3 service and the Kubernetes API.
  egress: []
