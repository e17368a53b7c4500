{{- /* A template, since Helm never upgrades what is in crds/. Uninstalling keeps the objects. */}}
{{- range $path, $_ := .Files.Glob "crd/gang*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- with include "gangkeeper.versionsHeldByKubectl" $crd | fromJsonArray }}
{{- $_ := set $crd.spec "versions" . }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}
