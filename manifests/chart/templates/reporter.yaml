{{- include "gangkeeper.fillValues" . -}}
{{- $kinds := include "gangkeeper.kinds" . | fromJson -}}
{{- if .Values.reporter.enabled }}
# It has an account of its own, so that the webhook needs no right to read Pods.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gangkeeper-reporter
  {{- include "gangkeeper.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gangkeeper-reporter
  labels:
    {{- include "gangkeeper.labels" . | nindent 4 }}
rules:
{{- range concat $kinds.watched $kinds.reported }}
- apiGroups: [{{ quote .group }}]
  resources: [{{ join ", " .resources }}]
  {{- with .names }}
  resourceNames: [{{ join ", " . }}]
  {{- end }}
  verbs: [list, watch]
{{- end }}
- apiGroups: [""]
  resources: [events]
  verbs: [create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gangkeeper-reporter
  labels:
    {{- include "gangkeeper.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gangkeeper-reporter}
subjects:
- {kind: ServiceAccount, name: gangkeeper-reporter, namespace: {{ include "gangkeeper.namespace" . }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gangkeeper-reporter
  {{- include "gangkeeper.metadata" . | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "gangkeeper.reporterLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gangkeeper.reporterLabels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: gangkeeper-reporter
      {{- include "gangkeeper.podSettings" . | nindent 6 }}
      containers:
      - name: reporter
        {{- include "gangkeeper.containerSettings" . | nindent 8 }}
        {{- $host := or .Values.reporter.exposeMetrics .Values.serviceMonitor.enabled | ternary "" "127.0.0.1" }}
        args: [report, "--bind={{ $host }}:8080", "--interval={{ .Values.reporter.interval }}"]
        ports:
        - {name: metrics, containerPort: 8080}
        resources:
          {{- toYaml .Values.reporter.resources | nindent 10 }}
{{- end }}
