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

{{/* The tables of kinds.yaml, with the kinds of the value `kinds` added. Returns JSON. */}}
{{- define "gangkeeper.kinds" -}}
{{- $tables := .Files.Get "kinds.yaml" | fromYaml }}
{{- range $kind := .Values.kinds }}
{{- $name := print .resource "." .group }}
{{- range concat $tables.watched $tables.lookedUp $tables.jobs }}
{{- if and (eq .group $kind.group) (has $kind.resource .resources) }}
{{- fail (printf "kinds has %s, which is built in or listed twice" $name) }}
{{- end }}
{{- end }}
{{- $rule := dict "group" .group "resources" (list .resource) "versions" .versions }}
{{- range list "workloadsCompleted" "jobs" "read" "reported" }}
{{- $_ := set $tables . (append (get $tables .) $rule) }}
{{- end }}
{{- $withScale := merge (dict "resources" (list .resource (print .resource "/scale"))) $rule }}
{{- $_ := set $tables "workloadsValidated" (append $tables.workloadsValidated $withScale) }}
{{- $_ := set $tables "workloads" (append $tables.workloads $name) }}
{{- with .suspend }}{{ $_ := set $tables.suspendedAt $name . }}{{ end }}
{{- end }}
{{- toJson $tables }}
{{- end }}
