{{- define "gangkeeper.registrationMetadata" -}}
name: gangkeeper
labels:
  {{- include "gangkeeper.labels" . | nindent 2 }}
{{- if .Values.certManager.enabled }}
annotations:
  cert-manager.io/inject-ca-from: {{ include "gangkeeper.namespace" . }}/gangkeeper
{{- end }}
{{- end }}

{{/* A list of strings in CEL, one a line. */}}
{{- define "gangkeeper.celList" -}}
[
{{- range $index, $item := . }}{{ if $index }},{{ end }}
  {{ toJson $item }}
{{- end }}
]
{{- end }}

{{/* What all webhooks share. Takes root, path, rules (a key of kinds.yaml) and skipped (users). */}}
{{- define "gangkeeper.webhook" -}}
{{- $namespace := include "gangkeeper.namespace" .root -}}
{{- $collectors := list "system:serviceaccount:kube-system:generic-garbage-collector" "system:kube-controller-manager" -}}
admissionReviewVersions: [v1]
sideEffects: None
matchPolicy: Equivalent
clientConfig:
  service: {namespace: {{ $namespace }}, name: gangkeeper, path: {{ .path }}, port: 443}
namespaceSelector:
  matchExpressions:
  - key: kubernetes.io/metadata.name
    operator: NotIn
    values: {{ concat (list "kube-system" $namespace) .root.Values.excludedNamespaces | uniq | toJson }}
rules:
{{- range get (.root.Files.Get "kinds.yaml" | fromYaml) .rules }}
- apiGroups: [{{ .group }}]
  apiVersions: [{{ join ", " .versions }}]
  resources: [{{ join ", " .resources }}]
  operations: [CREATE, UPDATE]
{{- end }}
matchConditions:
# By who is asking, never by an owner or a name, which any user can write.
- name: not-from-a-skipped-controller
  expression: |-
    !(request.userInfo.username in {{ include "gangkeeper.celList" (concat .skipped $collectors) | indent 4 | trim }})
- name: not-being-deleted
  expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
# Status, finalizers and suspension are never our business. Trainer's PodGroups always are.
- name: changes-something-we-read
  expression: |-
    oldObject == null
    || has(object.spec) != has(oldObject.spec)
    || has(object.spec) && !(
      object.spec.all(key, key == "suspend" || key in oldObject.spec && object.spec[key] == oldObject.spec[key])
      && oldObject.spec.all(key, key == "suspend" || key in object.spec))
    || object.metadata.?labels != oldObject.metadata.?labels
    || [object, oldObject].exists(each, each.metadata.?annotations.orValue({}).exists(key,
      key != "kubectl.kubernetes.io/last-applied-configuration"
      && object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
    || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences
    || request.resource.resource == "podgroups"
    && request.userInfo.username in {{ include "gangkeeper.celList" .root.Values.controllers.trainer | indent 4 | trim }}
{{- end }}
