{{/* Our namespace is exempt from review, so it must never be `default` by accident. */}}
{{- define "gangkeeper.namespace" -}}
{{ eq .Release.Namespace "default" | ternary "gangkeeper-system" .Release.Namespace }}
{{- end }}

{{- define "gangkeeper.labels" -}}
app.kubernetes.io/name: gangkeeper
{{- end }}

{{/* The labels and namespace of a namespaced object. */}}
{{- define "gangkeeper.metadata" -}}
namespace: {{ include "gangkeeper.namespace" . }}
labels:
  {{- include "gangkeeper.labels" . | nindent 2 }}
{{- end }}

{{- define "gangkeeper.secret" -}}
{{ .Values.certManager.enabled | ternary "gangkeeper-tls" "gangkeeper-certs" }}
{{- end }}
