apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ quote .Release.Name }}
  labels: {{- include "cryproc.labels" . | nindent 4 }}
data:
  settings.toml: |
    # From the Helm release.
    {{- .Values.settings | nindent 4 }}
    [cluster.kubernetes]
    pod_template = "/etc/cryproc/worker.yaml"
    cores = {{ .Values.workers.cores }}
    memory_gb = {{ .Values.workers.memoryGb }}
  worker.yaml: |
    metadata:
      labels: {{- include "cryproc.labels" . | nindent 8 }}
    spec:
      {{- include "cryproc.pod" . | nindent 6 }}
      containers:
        - name: worker
          {{- include "cryproc.container" . | nindent 10 }}
