{{- include "gangkeeper.fillValues" . -}}
{{- range .Values.workloads.excluded }}
{{- $known := (include "gangkeeper.kinds" $ | fromJson).workloads }}
{{- if not (has . $known) }}
{{- fail (printf "workloads.excluded has %q, which is none of: %s" . (join ", " $known)) }}
{{- end }}
{{- end }}
{{- $controllers := include "gangkeeper.controllers" . | fromJsonArray }}
{{- $skipped := concat .Values.controllers.skipped .Values.controllers.operators .Values.controllers.kuberay }}
{{- $allButTrainer := concat $skipped .Values.controllers.generators }}
{{- $ofWorkloads := .Values.workloads.failurePolicy | default .Values.failurePolicy }}
# There is no caBundle here: it is published at run time, and applying this again leaves it alone.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "gangkeeper.registrationMetadata" . | nindent 2 }}
webhooks:
- name: mutate.gangkeeper.dev
  failurePolicy: {{ .Values.failurePolicy }}
  timeoutSeconds: 10
  reinvocationPolicy: IfNeeded
  {{- include "gangkeeper.webhook" (dict "root" . "path" "/mutate" "rules" "completed" "skipped" $allButTrainer) | nindent 2 }}
# The kinds in `workloads` of kinds.yaml, which can have a failurePolicy of their own.
- name: mutate-workloads.gangkeeper.dev
  failurePolicy: {{ $ofWorkloads }}
  timeoutSeconds: 10
  reinvocationPolicy: IfNeeded
  {{- include "gangkeeper.webhook" (dict "root" . "path" "/mutate" "rules" "workloadsCompleted" "skipped" $controllers) | nindent 2 }}
# Kubeflow's operators would write back the totals that were released. Training Operator does not
# try again after a failure, so this must never refuse.
- name: mutate-fail-open.gangkeeper.dev
  failurePolicy: Ignore
  timeoutSeconds: 5
  reinvocationPolicy: IfNeeded
  {{- include "gangkeeper.webhook" (dict "root" . "path" "/mutate" "rules" "released") | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "gangkeeper.registrationMetadata" . | nindent 2 }}
webhooks:
- name: validate.gangkeeper.dev
  failurePolicy: {{ .Values.failurePolicy }}
  timeoutSeconds: 10
  {{- include "gangkeeper.webhook" (dict "root" . "path" "/validate" "rules" "validated" "skipped" $allButTrainer) | nindent 2 }}
# For what must go on without us: the groups that KAI and Grove generate, and repairs to policies.
- name: validate-fail-open.gangkeeper.dev
  failurePolicy: Ignore
  timeoutSeconds: 5
  {{- include "gangkeeper.webhook" (dict "root" . "path" "/validate" "rules" "failOpen" "skipped" $skipped) | nindent 2 }}
# Trainer's JobSets come here, since a runtime can grow after its TrainJob was reviewed.
- name: validate-workloads.gangkeeper.dev
  failurePolicy: {{ $ofWorkloads }}
  timeoutSeconds: 10
  {{- include "gangkeeper.webhook" (dict "root" . "path" "/validate" "rules" "workloadsValidated" "skipped" $allButTrainer) | nindent 2 }}
{{- if .Values.callers.verify }}
# It gets only the replicas' own dry run, and answers with the address that it was called from.
- name: caller.gangkeeper.dev
  failurePolicy: {{ .Values.failurePolicy }}
  timeoutSeconds: 5
  {{- include "gangkeeper.call" (dict "root" . "path" "/caller") | nindent 2 }}
  rules:
  - apiGroups: [gangkeeper.dev]
    apiVersions: [v1alpha1]
    resources: [gangkinds]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: is-a-probe
    expression: {{ include "gangkeeper.isProbe" . }}
{{- end }}
