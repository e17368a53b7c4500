apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gangkeeper
  {{- include "gangkeeper.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow  # A broken replica must not block a node's drain.
  selector:
    matchLabels:
      {{- include "gangkeeper.labels" . | nindent 6 }}
