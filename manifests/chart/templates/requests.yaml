{{- include "gangkeeper.fillValues" . -}}
# In it, the replicas note the requests under way whose limits depend on another object.
apiVersion: v1
kind: ConfigMap
metadata:
  name: gangkeeper-requests
  {{- include "gangkeeper.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gangkeeper-requests
  {{- include "gangkeeper.metadata" . | nindent 2 }}
rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [gangkeeper-requests]
  verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gangkeeper-requests
  {{- include "gangkeeper.metadata" . | nindent 2 }}
{{ include "gangkeeper.binding" (dict "root" . "kind" "Role" "name" "gangkeeper-requests") }}
