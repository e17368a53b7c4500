{{- include "gangkeeper.fillValues" . -}}
{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: gangkeeper
  {{- include "gangkeeper.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "gangkeeper.labels" . | nindent 6 }}
  endpoints:
  - port: https
    scheme: https
    tlsConfig:
      serverName: gangkeeper.{{ include "gangkeeper.namespace" . }}.svc
      ca:
        secret: {name: {{ include "gangkeeper.secret" . }}, key: ca.crt}
{{- if .Values.reporter.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: gangkeeper-reporter
  {{- include "gangkeeper.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "gangkeeper.reporterLabels" . | nindent 6 }}
  podMetricsEndpoints:
  - port: metrics
{{- end }}
{{- end }}
