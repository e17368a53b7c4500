apiVersion: v1
kind: Namespace
metadata:
  name: team-a
---
apiVersion: v1
kind: Node
metadata:
  name: a0
  labels:
    example.com/block: one
    example.com/rack: a
spec: {}
status:
  allocatable:
    cpu: "96"
    memory: 1Ti
    pods: "110"
    nvidia.com/gpu: "8"
---
apiVersion: v1
kind: Node
metadata:
  name: a1
  labels:
    example.com/block: one
    example.com/rack: a
spec: {}
status:
  allocatable:
    cpu: "96"
    memory: 1Ti
    pods: "110"
    nvidia.com/gpu: "8"
---
apiVersion: v1
kind: Node
metadata:
  name: b0
  labels:
    example.com/block: one
    example.com/rack: b
spec: {}
status:
  allocatable:
    cpu: "96"
    memory: 1Ti
    pods: "110"
    nvidia.com/gpu: "8"
---
apiVersion: v1
kind: Node
metadata:
  name: b1
  labels:
    example.com/block: one
    example.com/rack: b
spec: {}
status:
  allocatable:
    cpu: "96"
    memory: 1Ti
    pods: "110"
    nvidia.com/gpu: "8"
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata:
  name: rack-a
spec:
  tier: 1
  members:
  - type: Node
    selector:
      labelMatch:
        matchLabels:
          example.com/rack: a
  tierName: rack
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata:
  name: rack-b
spec:
  tier: 1
  members:
  - type: Node
    selector:
      labelMatch:
        matchLabels:
          example.com/rack: b
  tierName: rack
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata:
  name: block-one
spec:
  tier: 2
  members:
  - type: HyperNode
    selector:
      exactMatch:
        name: rack-a
  - type: HyperNode
    selector:
      exactMatch:
        name: rack-b
  tierName: block
---
apiVersion: grove.io/v1alpha1
kind: ClusterTopologyBinding
metadata:
  name: fabric
spec:
  levels:
  - domain: block
    key: example.com/block
  - domain: rack
    key: example.com/rack
---
apiVersion: kai.scheduler/v1alpha1
kind: Topology
metadata:
  name: fabric
spec:
  levels:
  - nodeLabel: example.com/block
  - nodeLabel: example.com/rack
---
apiVersion: scheduling.run.ai/v2
kind: Queue
metadata:
  name: default-queue
spec:
  resources:
    gpu:
      quota: -1
      limit: -1
    cpu:
      quota: -1
      limit: -1
    memory:
      quota: -1
      limit: -1
---
apiVersion: scheduling.run.ai/v2
kind: Queue
metadata:
  name: research
spec:
  resources:
    gpu:
      quota: -1
      limit: -1
    cpu:
      quota: -1
      limit: -1
    memory:
      quota: -1
      limit: -1
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroupList
items: []
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroupList
items: []
---
apiVersion: scheduling.k8s.io/v1alpha2
kind: PodGroupList
items: []
---
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata:
  name: team-a
spec:
  topology:
    levels:
    - name: block
      nodeLabel: example.com/block
    - name: rack
      nodeLabel: example.com/rack
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: train
  namespace: team-a
  labels: {}
  annotations:
    gangkeeper.dev/topology-required: block
spec:
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      template:
        metadata:
          labels:
            role: w
          annotations: {}
        spec:
          containers:
          - name: pytorch
            image: train:1
            resources:
              limits:
                nvidia.com/gpu: "4"
          schedulerName: kai-scheduler
    Master:
      replicas: 1
      template:
        metadata:
          labels:
            role: leader
          annotations: {}
        spec:
          containers:
          - name: pytorch
            image: train:1
            resources:
              limits:
                nvidia.com/gpu: "4"
          schedulerName: kai-scheduler
  runPolicy: {}
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: train
  namespace: team-a
  labels: {}
  annotations:
    gangkeeper.dev/topology-required: block
    kai.scheduler/topology: fabric
    kai.scheduler/topology-required-placement: example.com/block
    gangkeeper.dev/min-member: "3"
    gangkeeper.dev/min-resources: '{"nvidia.com/gpu":"12"}'
    gangkeeper.dev/topology: '{"scheduler":"kai","required":"block","preferred":null,"source":"annotation"}'
    gangkeeper.dev/written: '[{"path":["metadata","annotations","kai.scheduler/topology"],"digest":"8860688d"},{"path":["metadata","annotations","kai.scheduler/topology-required-placement"],"digest":"50829b38"}]'
spec:
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      template:
        metadata:
          labels:
            role: w
          annotations: {}
        spec:
          containers:
          - name: pytorch
            image: train:1
            resources:
              limits:
                nvidia.com/gpu: "4"
          schedulerName: kai-scheduler
    Master:
      replicas: 1
      template:
        metadata:
          labels:
            role: leader
          annotations: {}
        spec:
          containers:
          - name: pytorch
            image: train:1
            resources:
              limits:
                nvidia.com/gpu: "4"
          schedulerName: kai-scheduler
  runPolicy: {}
