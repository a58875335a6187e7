{{- define "cryproc.labels" -}}
app.kubernetes.io/name: cryproc
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* What the driver's and the workers' pods have in common. It ends inside `volumes`. */}}
{{- define "cryproc.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  seccompProfile: { type: RuntimeDefault }
imagePullSecrets:
  {{- range .Values.imagePullSecrets }}
  - name: {{ quote . }}
  {{- end }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
volumes:
  {{- range .Values.volumes }}
  - {{ toJson . }}
  {{- end }}
  - { name: tmp, emptyDir: {} }
{{- end }}

{{/* The same for their containers. It ends inside `volumeMounts`. */}}
{{- define "cryproc.container" -}}
image: {{ quote .Values.image }}
imagePullPolicy: {{ .Values.imagePullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
envFrom:
  {{- range .Values.secrets }}
  - secretRef: { name: {{ quote . }} }
  {{- end }}
volumeMounts:
  {{- range .Values.volumeMounts }}
  - {{ toJson . }}
  {{- end }}
  - { name: tmp, mountPath: /tmp }
{{- end }}

{{- define "cryproc.jobSpec" -}}
podFailurePolicy:
  rules:
    # Bad settings (2) and failed recordings (3) would end the same way again.
    - action: FailJob
      onExitCodes: { containerName: driver, operator: In, values: [2, 3] }
    - action: Ignore
      onPodConditions: [{ type: DisruptionTarget, status: "True" }]
template:
  metadata:
    labels:
      {{- include "cryproc.labels" . | nindent 6 }}
      app.kubernetes.io/component: driver
  spec:
    serviceAccountName: {{ quote .Release.Name }}
    restartPolicy: Never
    {{- include "cryproc.pod" . | nindent 4 }}
      - { name: settings, configMap: { name: {{ quote .Release.Name }} } }
    containers:
      - name: driver
        command: [cryproc, run]
        args:
          - {{ quote .Values.input }}
          - {{ printf "--out=%s" .Values.out | quote }}
          - --config=/etc/cryproc/settings.toml
          - --cluster=kubernetes
          - --workers={{ .Values.workers.most }}
          {{- range .Values.args }}
          - {{ quote . }}
          {{- end }}
        env: # The pod owns its workers, so they go when it does.
          - { name: CRYPROC_POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
          - { name: CRYPROC_POD_UID, valueFrom: { fieldRef: { fieldPath: metadata.uid } } }
        resources: {{ toJson .Values.driver.resources }}
        {{- include "cryproc.container" . | nindent 8 }}
          - { name: settings, mountPath: /etc/cryproc, readOnly: true }
{{- end }}
