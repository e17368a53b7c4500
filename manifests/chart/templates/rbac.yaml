{{- include "gangkeeper.fillValues" . -}}
{{- $kinds := include "gangkeeper.kinds" . | fromJson -}}
{{- define "gangkeeper.binding" -}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .name }}}
subjects:
- {kind: ServiceAccount, name: gangkeeper, namespace: {{ include "gangkeeper.namespace" .root }}}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gangkeeper
  {{- include "gangkeeper.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gangkeeper
  labels:
    {{- include "gangkeeper.labels" . | nindent 4 }}
rules:
{{- range $kinds.watched }}
- apiGroups: [{{ quote .group }}]
  resources: [{{ join ", " .resources }}]
  {{- with .names }}
  resourceNames: [{{ join ", " . }}]
  {{- end }}
  verbs: [get, list, watch]
{{- end }}
{{- range $kinds.lookedUp }}
- apiGroups: [{{ quote .group }}]
  resources: [{{ join ", " .resources }}]
  verbs: [get]
{{- end }}
{{- range $kinds.jobs }}
- apiGroups: [{{ quote .group }}]
  resources: [{{ join ", " .resources }}]
  verbs: [get, list]
{{- end }}
{{- if .Values.callers.verify }}
# Only for the dry run that shows where the API servers call from.
- apiGroups: [gangkeeper.dev]
  resources: [gangkinds]
  resourceNames: [{{ $kinds.probe }}]
  verbs: [create, patch]
{{- end }}
{{- if .Values.releaseReservations }}
- apiGroups: [scheduling.volcano.sh]
  resources: [podgroups]
  verbs: [list, watch, update]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gangkeeper
  labels:
    {{- include "gangkeeper.labels" . | nindent 4 }}
{{ include "gangkeeper.binding" (dict "root" . "kind" "ClusterRole" "name" "gangkeeper") }}
{{- if not .Values.certManager.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gangkeeper-certs
  labels:
    {{- include "gangkeeper.labels" . | nindent 4 }}
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [gangkeeper]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gangkeeper-certs
  labels:
    {{- include "gangkeeper.labels" . | nindent 4 }}
{{ include "gangkeeper.binding" (dict "root" . "kind" "ClusterRole" "name" "gangkeeper-certs") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gangkeeper-certs
  {{- include "gangkeeper.metadata" . | nindent 2 }}
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [gangkeeper-certs]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gangkeeper-certs
  {{- include "gangkeeper.metadata" . | nindent 2 }}
{{ include "gangkeeper.binding" (dict "root" . "kind" "Role" "name" "gangkeeper-certs") }}
{{- end }}
