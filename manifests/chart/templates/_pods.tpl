{{/* What the pods of the webhook and of the reporter have in common. */}}
{{- define "gangkeeper.podSettings" -}}
enableServiceLinks: false  # They would set GANGKEEPER_* variables, which are our settings.
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
{{- range . }}
- name: {{ quote . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "gangkeeper.containerSettings" -}}
{{- $image := .Values.image -}}
{{- if $image.digest -}}
image: {{ $image.repository }}@{{ $image.digest }}
{{- else -}}
image: {{ $image.repository }}:{{ $image.tag | default .Chart.AppVersion }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- with .Values.extraEnv }}
env:
{{ toYaml . }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The webhook's Service selects by the name, so the reporter's pods have another. */}}
{{- define "gangkeeper.reporterLabels" -}}
app.kubernetes.io/name: gangkeeper-reporter
{{- end }}
