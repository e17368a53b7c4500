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

{{- define "gangkeeper.controllers" -}}
{{- with .Values.controllers }}
{{- concat .trainer .generators .skipped .operators .kuberay | toJson }}
{{- end }}
{{- end }}

{{/*
Whether an update changes more than metadata, status and the field at this dotted path.
Each mapping on the way to that field is compared, apart from the key that leads on.
One with very many keys counts as changed, since a loop over it would exceed CEL's cost limit.
*/}}
{{- define "gangkeeper.changesMoreThan" -}}
{{- $at := "" }}
{{- $apart := list "metadata" "status" }}
{{- range splitList "." . }}
{{- $each := empty $at | ternary "each" (print "each" $at ".orValue({})") }}
{{ if $at }}|| {{ end }}[object, oldObject].exists(each, size({{ $each }}) > 1000 || {{ $each }}.exists(key,
  !(key in {{ append $apart . | toJson }}) && object{{ $at }}[?key] != oldObject{{ $at }}[?key]))
{{- $at = printf "%s[?%s]" $at (toJson .) }}
{{- $apart = list }}
{{- end }}
{{- end }}

{{- define "gangkeeper.isKubeflows" -}}
[object.metadata.?ownerReferences.orValue([])].exists(owners,
  size(owners) == 1 && owners[0].apiVersion.startsWith("kubeflow.org/"))
{{- end }}

{{/*
Whether a controller's new native object must be reviewed. That is a PodGroup which another job may have named, and
the Workload of a Job's gang that has no level, since the API server may have dropped it. From Kubernetes 1.37 every
plain Job can get a Workload and a PodGroup, and must not wait for those. Takes the content of kinds.yaml.
*/}}
{{- define "gangkeeper.isReviewedNative" -}}
request.resource.group == "scheduling.k8s.io" && (request.resource.resource == "podgroups"
  ? !request.name.matches({{ quote .groupsOfJobs }})
  : request.resource.version != "v1alpha2" && object.spec.?controllerRef.?kind.orValue("") == "Job"
  && object.spec.?podGroupTemplates.orValue([]).exists(each,
    each.?schedulingPolicy.?gang.hasValue() && !each.?schedulingConstraints.?topology.hasValue()))
{{- end }}

{{- define "gangkeeper.isProbe" -}}
request.dryRun && request.name == {{ (include "gangkeeper.kinds" . | fromJson).probe | quote }}
{{- end }}

{{/* What all webhooks share. Takes root and path. */}}
{{- define "gangkeeper.call" -}}
{{- $namespace := include "gangkeeper.namespace" .root -}}
admissionReviewVersions: [v1]
sideEffects: {{ eq .path "/validate" | ternary "NoneOnDryRun" "None" }}
matchPolicy: Equivalent
clientConfig:
  service: {namespace: {{ $namespace }}, name: gangkeeper, path: {{ .path }}, port: 443}
namespaceSelector:
  matchExpressions:
  - key: kubernetes.io/metadata.name
    operator: NotIn
    values: {{ concat (list "kube-system" $namespace) .root.Values.excludedNamespaces | uniq | toJson }}
{{- end }}

{{/* What the webhooks for reviews share. Takes root, path, rules (a key of kinds.yaml) and skipped (users). */}}
{{- define "gangkeeper.webhook" -}}
{{- $kinds := include "gangkeeper.kinds" .root | fromJson -}}
{{- $workloads := .root.Values.workloads -}}
{{- $collectors := list "system:serviceaccount:kube-system:generic-garbage-collector" "system:kube-controller-manager" -}}
{{- $resource := `request.resource.resource + "." + request.resource.group` -}}
{{ include "gangkeeper.call" . }}
rules:
{{- range $rule := get $kinds .rules }}
{{- $kept := list }}
{{- range .resources }}
{{- if not (has (printf "%s.%s" (trimSuffix "/scale" .) $rule.group) $workloads.excluded) }}{{ $kept = append $kept . }}{{ end }}
{{- end }}
{{- if $kept }}
- apiGroups: [{{ .group }}]
  apiVersions: [{{ join ", " .versions }}]
  resources: [{{ join ", " $kept }}]
  operations: [CREATE, UPDATE]
{{- end }}
{{- end }}
matchConditions:
# By who is asking, never by an owner or a name, which any user can write.
{{- if hasPrefix "workloads" .rules }}
# What a controller makes of a cron job has no earlier verdict, so that is sent.
{{- if eq .rules "workloadsValidated" }}
# So is a new native group that another job may have named, or that may have lost its level.
{{- end }}
- name: not-from-a-skipped-controller
  expression: |-
    !(request.userInfo.username in {{ include "gangkeeper.celList" .skipped | indent 4 | trim }})
    || oldObject == null
    && {{ $resource }} in {{ include "gangkeeper.celList" $kinds.madeUnreviewed | indent 4 | trim }}
    {{- if eq .rules "workloadsValidated" }}
    || oldObject == null && {{ include "gangkeeper.isReviewedNative" $kinds | indent 4 | trim }}
    {{- end }}
# The controller manager can also act under one name for all its controllers.
- name: not-from-the-garbage-collector
  expression: |-
    !(request.userInfo.username in {{ include "gangkeeper.celList" $collectors | indent 4 | trim }})
    || oldObject == null && (request.resource.group != "scheduling.k8s.io"
      {{- if eq .rules "workloadsValidated" }}
      || {{ include "gangkeeper.isReviewedNative" $kinds | indent 6 | trim }}
      {{- end }})
{{- range $name, $condition := $kinds.conditions }}
- name: {{ $name }}
  expression: |-
    {{ $resource }} != {{ quote $name }}
    || ({{ $condition | indent 6 | trim }})
    {{- if and (eq $name "jobs.batch") $workloads.indexedJobs }}
    || object.spec.?completionMode == optional.of("Indexed")
    {{- end }}
{{- end }}
{{- else if eq .rules "released" }}
- name: has-totals-from-a-kubeflow-operator
  expression: |-
    has(object.spec.minResources)
    && request.userInfo.username in {{ include "gangkeeper.celList" .root.Values.controllers.operators | indent 4 | trim }}
    && {{ include "gangkeeper.isKubeflows" . | indent 4 | trim }}
{{- else }}
{{- if eq .rules "validated" }}
# Jobs may name a group that Volcano's controller takes over, or a LeaderWorkerSet's whose hash is so
# short that a person might choose the name. So those are sent.
{{- end }}
- name: not-from-a-skipped-controller
  expression: |-
    !(request.userInfo.username in {{ include "gangkeeper.celList" (concat .skipped $collectors) | indent 4 | trim }})
    {{- if eq .rules "validated" }}
    || request.resource.group == "scheduling.volcano.sh"
    && !request.name.matches({{ quote $kinds.unreviewedGroups }})
    && (oldObject == null
      ? request.userInfo.username in {{ include "gangkeeper.celList" .root.Values.controllers.operators | indent 6 | trim }}
      && request.name.matches("-[0-9]+-[4-9bcdf]+$") && !{{ include "gangkeeper.isKubeflows" . | indent 6 | trim }}
      : request.userInfo.username in {{ include "gangkeeper.celList" .root.Values.controllers.skipped | indent 6 | trim }}
      && ["queue", "priorityClassName", "networkTopology"].exists(key, object.?spec[?key] != oldObject.?spec[?key]))
    {{- end }}
{{- end }}
{{- if eq .rules "workloadsValidated" }}
- name: not-scaling-down
  expression: |-
    request.kind.kind != "Scale" || object.?spec.?replicas.orValue(0) > oldObject.?spec.?replicas.orValue(0)
{{- end }}
{{- if eq .rules "failOpen" }}
- name: our-own-or-generated
  expression: |-
    request.resource.group == "gangkeeper.dev" && !({{ include "gangkeeper.isProbe" .root }})
    || request.userInfo.username in {{ include "gangkeeper.celList" .root.Values.controllers.generators | indent 4 | trim }}
{{- end }}
# A group that a finalizer holds is still scheduled, so an edit to its spec is reviewed.
- name: not-being-deleted
  expression: |-
    oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    || size(object.metadata.?finalizers.orValue([])) > 0 && object.?spec != oldObject.?spec
# Status, finalizers and suspension are never our business. Trainer's PodGroups always are.
- name: changes-something-we-read
  expression: |-
    oldObject == null
    || object.metadata.?labels != oldObject.metadata.?labels
    || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences
    || object.metadata.?annotations != oldObject.metadata.?annotations
    && [object, oldObject].exists(each, size(each.metadata.?annotations.orValue({})) > 1000
      || each.metadata.?annotations.orValue({}).exists(key,
        key != "kubectl.kubernetes.io/last-applied-configuration"
        && object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
    || request.resource.resource == "podgroups"
    && request.userInfo.username in {{ include "gangkeeper.celList" .root.Values.controllers.trainer | indent 4 | trim }}
    || (
      {{- $suspendedAt := hasPrefix "workloads" .rules | ternary $kinds.suspendedAt dict }}
      {{- range $path := values $suspendedAt | uniq | sortAlpha }}
      {{- $names := list }}
      {{- range $name, $at := $suspendedAt }}{{ if eq $at $path }}{{ $names = append $names $name }}{{ end }}{{ end }}
      {{ $resource }} in {{ include "gangkeeper.celList" $names | indent 6 | trim }}
      ? {{ include "gangkeeper.changesMoreThan" $path | indent 8 | trim }} :
      {{- end }}
      {{ include "gangkeeper.changesMoreThan" "spec.suspend" | indent 6 | trim }})
{{- end }}
