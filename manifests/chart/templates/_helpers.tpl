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

{{/*
Takes a CRD, and returns the versions of the stored one if kubectl applied those and they differ.
Helm 4 would stop halfway on that conflict, so they are left as they are, and the notes say so.
An older schema stores a newer policy whole, since it keeps unknown fields.
*/}}
{{- define "gangkeeper.versionsHeldByKubectl" -}}
{{- $stored := lookup .apiVersion .kind "" .metadata.name }}
{{- $versions := list }}
{{- range dig "metadata" "managedFields" list $stored }}
{{- if and (hasPrefix "kubectl" .manager) (hasKey (dig "fieldsV1" "f:spec" dict .) "f:versions") }}
{{- $versions = $stored.spec.versions }}
{{- end }}
{{- end }}
{{- eq (toJson $versions) (toJson .spec.versions) | ternary list $versions | toJson }}
{{- end }}
