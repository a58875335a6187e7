# For the driver alone: workers get no token.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote .Release.Name }}
  labels: {{- include "cryproc.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote .Release.Name }}
  labels: {{- include "cryproc.labels" . | nindent 4 }}
rules:
  - { apiGroups: [batch], resources: [jobs], verbs: [create, list, deletecollection] } # The workers.
  - { apiGroups: [""], resources: [pods], verbs: [list] } # To say why they do not start.
  - { apiGroups: [""], resources: [secrets], verbs: [create] } # The run's certificate.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote .Release.Name }}
  labels: {{- include "cryproc.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote .Release.Name }} }
subjects:
  - { kind: ServiceAccount, name: {{ quote .Release.Name }}, namespace: {{ quote .Release.Namespace }} }
