{{- include "gangkeeper.fillValues" . -}}
{{- if .Values.networkPolicy.enabled }}
{{- $ports := dict "gangkeeper" 8443 }}
{{- if .Values.reporter.enabled }}{{ $_ := set $ports "gangkeeper-reporter" 8080 }}{{ end }}
{{- range $name, $port := $ports }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  {{- include "gangkeeper.metadata" $ | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: {{ $name }}
  policyTypes: [Ingress, Egress]
  ingress:
  - ports:
    - {port: {{ $port }}}
    {{- with $.Values.networkPolicy.from }}
    from:
    {{- toYaml . | nindent 4 }}
    {{- end }}
  egress:
  # The API server, which no selector can name, and DNS for clusters that give it a host name.
  - ports:
    {{- range $.Values.networkPolicy.apiServerPorts }}
    - {port: {{ . }}}
    {{- end }}
    - {port: 53, protocol: UDP}
    - {port: 53, protocol: TCP}
{{- end }}
{{- end }}
