{{- include "gangkeeper.fillValues" . -}}
{{- if .Values.alerts.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: gangkeeper
  {{- include "gangkeeper.metadata" . | nindent 2 }}
    {{- with .Values.alerts.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
  - name: gangkeeper
    rules:
    - alert: GangkeeperDown
      expr: absent(gangkeeper_build_info)
      for: 2m
      labels: {severity: critical}
      annotations: {summary: No gangkeeper replica answers.}
    - alert: GangkeeperCallsFailing
      expr: sum(rate(apiserver_admission_webhook_rejection_count{name=~".+[.]gangkeeper[.]dev",error_type!="no_error"}[5m])) > 0
      for: 5m
      labels: {severity: critical}
      annotations: {summary: Jobs are refused because calls to gangkeeper fail.}
    - alert: GangkeeperFailingOpen
      expr: sum(rate(apiserver_admission_webhook_fail_open_count{name=~".+[.]gangkeeper[.]dev"}[5m])) > 0
      for: 10m
      labels: {severity: warning}
      annotations: {summary: Objects are admitted without a review.}
    - alert: GangkeeperInternalErrors
      expr: sum(increase(gangkeeper_refused_requests_total{code="500"}[15m])) > 0
      labels: {severity: warning}
      annotations: {summary: A review failed. The log has its uid and a traceback.}
    - alert: GangkeeperCallersUnverified
      expr: sum(increase(gangkeeper_unverified_calls_total[30m])) > 0
      for: 45m
      labels: {severity: warning}
      annotations: {summary: "Callers cannot be verified, so any pod can ask for a review."}
    - alert: GangkeeperSlow
      expr: histogram_quantile(0.99, sum by (le) (rate(gangkeeper_review_duration_seconds_bucket[10m]))) > 1
      for: 15m
      labels: {severity: warning}
      annotations: {summary: One review in a hundred takes over a second.}
    - alert: GangkeeperStateUnknown
      expr: max by (resource, state) (gangkeeper_cache_state{state=~"starting|stale|forbidden"}) > 0
      for: 10m
      labels: {severity: warning}
      annotations: {summary: "A kind cannot be read, so some rules are skipped."}
    - alert: GangkeeperPolicyInvalid
      expr: max(gangkeeper_policies{state="invalid"}) > 0
      for: 10m
      labels: {severity: warning}
      annotations: {summary: A GangPolicy is not in force as written.}
    - alert: GangkeeperCertificateUpkeepFailing
      expr: sum(rate(gangkeeper_certificate_failures_total[5m])) > 0
      for: 15m
      labels: {severity: warning}
      annotations: {summary: The certificate Secret or a caBundle cannot be kept up to date.}
    - alert: GangkeeperCertificateExpiring
      expr: min(gangkeeper_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
      for: 15m
      labels: {severity: critical}
      annotations: {summary: The served certificate expires within 14 days.}
    {{- if .Values.reporter.enabled }}
    - alert: GangkeeperNotReporting
      expr: absent(gangkeeper_report_timestamp_seconds > time() - 900)
      for: 15m
      labels: {severity: warning}
      annotations: {summary: Gangs that wait get no Events.}
    - alert: GangkeeperEventsFailing
      expr: sum(rate(gangkeeper_event_writes_total{outcome="failed"}[10m])) > 0
      for: 30m
      labels: {severity: warning}
      annotations: {summary: The reporter cannot write Events.}
    - alert: GangCannotStart
      expr: max by (queue, cause) (gangkeeper_waiting_gangs{cause=~"never-starts|pods-refused"}) > 0
      for: 1h
      labels: {severity: info}
      annotations: {summary: A gang cannot start as things are.}
    - alert: GangHoldsIdleGPUs
      expr: max by (queue, cause) (gangkeeper_held_gpus) >= 8
      for: 30m
      labels: {severity: warning}
      annotations: {summary: Gangs hold GPUs and do not run.}
    - alert: GangWaitingLong
      expr: max by (queue) (gangkeeper_longest_wait_seconds{cause!~"suspended|never-starts|pods-refused"}) > 86400
      labels: {severity: info}
      annotations: {summary: A gang has waited for over a day.}
    {{- end }}
{{- end }}
