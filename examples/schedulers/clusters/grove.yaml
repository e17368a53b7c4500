apiVersion: grove.io/v1alpha1
kind: ClusterTopologyBinding
metadata: {name: fabric}
spec:
  levels:
  - {domain: block, key: example.com/block}
  - {domain: rack, key: example.com/rack}
---
apiVersion: kai.scheduler/v1alpha1
kind: Topology
metadata: {name: fabric}
spec:
  levels:
  - {nodeLabel: example.com/block}
  - {nodeLabel: example.com/rack}
---
apiVersion: scheduling.run.ai/v2
kind: Queue
metadata: {name: default-queue}
spec:
  resources:
    gpu: {quota: -1, limit: -1}
    cpu: {quota: -1, limit: -1}
    memory: {quota: -1, limit: -1}
