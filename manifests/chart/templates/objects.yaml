{{- include "gangkeeper.fillValues" . -}}
{{- /*
The GangKinds and GangPolicies that the values list.

Helm cannot read an object whose CRD comes in the same release, unless the object is a hook. So
that one release makes them in a hook, marked as its own, and the next upgrade adopts them.
*/}}
{{- $api := "gangkeeper.dev/v1alpha1" }}
{{- $specs := dict "GangKind" dict "GangPolicy" .Values.policies }}
{{- range .Values.kinds }}{{ $_ := set $specs.GangKind (print .resource "." .group) . }}{{ end }}
{{- $areServed := true }}
{{- range keys $specs }}
{{- $areServed = and $areServed ($.Capabilities.APIVersions.Has (print $api "/" .)) }}
{{- end }}

{{- range $kind, $ofKind := $specs }}
{{- $object := dict "root" $ "apiVersion" $api "kind" $kind }}
{{- range $name, $spec := $ofKind }}
{{- if kindIs "map" $spec }}
{{- $hook := $areServed | ternary "" "post-install,post-upgrade,post-rollback" }}
{{- include "gangkeeper.object" (merge (dict "name" $name "spec" $spec "hook" $hook) $object) }}
{{- end }}
{{- end }}

{{- /*
Helm does not remember what a hook made. It would never delete an object that has left the values
since, and without server-side apply it would not change one either. One more hook does that.
*/}}
{{- $found := dict }}
{{- if $areServed }}{{ $found = lookup $api $kind "" "" }}{{ end }}
{{- range $stored := $found.items }}
{{- $name := $stored.metadata.name }}
{{- $annotations := $stored.metadata.annotations | default dict }}
{{- if and (hasPrefix "post-install" (get $annotations "helm.sh/hook")) (eq (get $annotations "meta.helm.sh/release-name") $.Release.Name) }}
{{- $spec := index $ofKind $name }}
{{- $isApplied := false }}
{{- range $stored.metadata.managedFields }}{{ $isApplied = or $isApplied (eq .operation "Apply") }}{{ end }}
{{- $again := merge (dict "name" $name "hook" "pre-upgrade") $object }}
{{- if not (kindIs "map" $spec) }}
{{- include "gangkeeper.object" (merge (dict "spec" $stored.spec "isDropped" true) $again) }}
{{- else if and (not $isApplied) (ne (toJson $spec) (toJson $stored.spec)) }}
{{- include "gangkeeper.object" (merge (dict "spec" $spec) $again) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "gangkeeper.object" }}
---
apiVersion: {{ .apiVersion }}
kind: {{ .kind }}
metadata:
  name: {{ quote .name }}
  labels:
    {{- include "gangkeeper.labels" . | nindent 4 }}
    {{- if .hook }}
    app.kubernetes.io/managed-by: Helm
  annotations:
    meta.helm.sh/release-name: {{ quote .root.Release.Name }}
    meta.helm.sh/release-namespace: {{ quote .root.Release.Namespace }}
    helm.sh/hook: {{ .hook }}
    {{- /* A policy may name a GangKind's kind, so that comes first. */}}
    helm.sh/hook-weight: {{ eq .kind "GangKind" | ternary 0 1 | quote }}
    helm.sh/hook-delete-policy: before-hook-creation{{ if .isDropped }},hook-succeeded{{ end }}
    {{- end }}
spec:
  {{- toYaml .spec | nindent 2 }}
{{- end }}
