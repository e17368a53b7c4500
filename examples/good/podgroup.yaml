# minResources is filled in from one pod, and the hard topology gets its tier.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: workers
  annotations:
    gangkeeper.dev/pod-resources: '{"cpu": "500m", "memory": "0.5Gi", "nvidia.com/gpu": 4}'
spec:
  minMember: 4
  networkTopology: {mode: hard}
