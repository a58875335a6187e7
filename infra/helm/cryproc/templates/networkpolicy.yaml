{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ quote .Release.Name }}
  labels: {{- include "cryproc.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "cryproc.labels" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "cryproc.labels" . | nindent 14 }}
  {{- if .Values.networkPolicy.egress }}
  egress:
    - to:
        - podSelector:
            matchLabels: {{- include "cryproc.labels" . | nindent 14 }}
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- range .Values.networkPolicy.egress }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}
