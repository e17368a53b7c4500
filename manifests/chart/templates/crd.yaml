{{- /* A template, since Helm never upgrades what is in crds/. Uninstalling keeps the policies. */}}
{{- $keep := dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
{{ merge (.Files.Get "crd/gangpolicies.yaml" | fromYaml) $keep | toYaml }}
