{{/*
A template that reads values starts with this. `helm upgrade --reuse-values` hides this chart's
values.yaml behind the installed release's, which lacks the values that were added since.
*/}}
{{- define "gangkeeper.fillValues" -}}
{{- include "gangkeeper.fill" (dict "values" .Values "defaults" (.Files.Get "defaults.yaml" | fromYaml)) }}
{{- end }}

{{/* Sprig's `merge` would also replace a value that is false or empty. */}}
{{- define "gangkeeper.fill" -}}
{{- range $key, $default := .defaults }}
{{- if kindIs "invalid" (index $.values $key) }}
{{- $_ := set $.values $key $default }}
{{- else if kindIs "map" $default }}
{{- include "gangkeeper.fill" (dict "values" (index $.values $key) "defaults" $default) }}
{{- end }}
{{- end }}
{{- end }}
