{{- include "gangkeeper.fillValues" . -}}
{{- if not .Values.certManager.enabled }}
# The replicas fill it. It is shipped because RBAC cannot limit `create` to one name.
apiVersion: v1
kind: Secret
metadata:
  name: gangkeeper-certs
  {{- include "gangkeeper.metadata" . | nindent 2 }}
type: Opaque
{{- end }}
