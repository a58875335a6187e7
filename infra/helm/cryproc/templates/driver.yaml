apiVersion: batch/v1
{{- if .Values.schedule }}
kind: CronJob
metadata:
  name: {{ quote .Release.Name }}
  labels: {{- include "cryproc.labels" . | nindent 4 }}
spec:
  schedule: {{ quote .Values.schedule }}
  timeZone: {{ quote .Values.timeZone }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec: {{- include "cryproc.jobSpec" . | nindent 6 }}
{{- else }}
kind: Job
metadata:
  name: {{ .Release.Name }}-{{ .Release.Revision }} # A Job cannot be changed, so each upgrade makes a new one.
  labels: {{- include "cryproc.labels" . | nindent 4 }}
spec: {{- include "cryproc.jobSpec" . | nindent 2 }}
{{- end }}
