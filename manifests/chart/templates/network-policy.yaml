{{- include "gangkeeper.fillValues" . -}}
{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gangkeeper
  {{- include "gangkeeper.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "gangkeeper.labels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
  - ports:
    - {port: 8443}
    {{- with .Values.networkPolicy.from }}
    from:
    {{- toYaml . | nindent 4 }}
    {{- end }}
  egress:
  # The API server, which no selector can name, and DNS for clusters that give it a host name.
  - ports:
    {{- range .Values.networkPolicy.apiServerPorts }}
    - {port: {{ . }}}
    {{- end }}
    - {port: 53, protocol: UDP}
    - {port: 53, protocol: TCP}
{{- end }}
