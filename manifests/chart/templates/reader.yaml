{{- include "gangkeeper.fillValues" . -}}
{{- $kinds := include "gangkeeper.kinds" . | fromJson -}}
# All that gangkeeper's commands read. It is bound to nobody: see docs/install.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gangkeeper-reader
  labels:
    {{- include "gangkeeper.labels" . | nindent 4 }}
rules:
{{- range concat $kinds.watched $kinds.read }}
- apiGroups: [{{ quote .group }}]
  resources: [{{ join ", " .resources }}]
  {{- with .names }}
  resourceNames: [{{ join ", " . }}]
  {{- end }}
  verbs: [get, list]
{{- end }}
