# expect: warn
# effect: runs-otherwise
# mentions: ondemand
# why: The level is the only way to the flavor h100, and it rules out ondemand. While h100 is busy the job waits beside idle nodes.
apiVersion: v1
kind: Node
metadata:
  name: r0n0
  labels: {kubernetes.io/hostname: r0n0, example.com/pool: h100, example.com/rack: r0}
status:
  allocatable: {cpu: '32', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: r0n1
  labels: {kubernetes.io/hostname: r0n1, example.com/pool: h100, example.com/rack: r0}
status:
  allocatable: {cpu: '32', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: o0
  labels: {kubernetes.io/hostname: o0, example.com/pool: ondemand}
status:
  allocatable: {cpu: '32', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: o1
  labels: {kubernetes.io/hostname: o1, example.com/pool: ondemand}
status:
  allocatable: {cpu: '32', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: dc}
spec:
  levels:
  - {nodeLabel: example.com/rack}
  - {nodeLabel: kubernetes.io/hostname}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: h100}
spec:
  nodeLabels: {example.com/pool: h100}
  topologyName: dc
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: ondemand}
spec:
  nodeLabels: {example.com/pool: ondemand}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: research}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu, nvidia.com/gpu]
    flavors:
    - name: h100
      resources:
      - {name: cpu, nominalQuota: 1000}
      - {name: nvidia.com/gpu, nominalQuota: 16}
    - name: ondemand
      resources:
      - {name: cpu, nominalQuota: 1000}
      - {name: nvidia.com/gpu, nominalQuota: 16}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: research, namespace: team-a}
spec: {clusterQueue: research}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  labels: {kueue.x-k8s.io/queue-name: research}
  annotations: {gangkeeper.dev/topology-preferred: rack}
spec:
  parallelism: 2
  completions: 2
  completionMode: Indexed
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: node
        image: example.com/train:1
        resources:
          requests: {cpu: '1'}
          limits: {nvidia.com/gpu: '8'}
