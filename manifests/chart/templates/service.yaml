apiVersion: v1
kind: Service
metadata:
  name: gangkeeper
  {{- include "gangkeeper.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "gangkeeper.labels" . | nindent 4 }}
  ports:
  - {name: https, port: 443, targetPort: https}
