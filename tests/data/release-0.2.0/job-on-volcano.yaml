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
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: default
spec: {}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: research
spec: {}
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
  operators:
    RayCluster: volcano
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: train
  namespace: team-a
  labels:
    ray.io/gang-scheduling-enabled: "true"
  annotations:
    gangkeeper.dev/topology-required: block
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      metadata:
        labels:
          role: leader
        annotations: {}
      spec:
        containers:
        - name: node
          image: train:1
          resources:
            limits:
              nvidia.com/gpu: "4"
        schedulerName: volcano
  workerGroupSpecs:
  - groupName: workers
    replicas: 2
    minReplicas: 2
    maxReplicas: 2
    rayStartParams: {}
    template:
      metadata:
        labels:
          role: w
        annotations: {}
      spec:
        containers:
        - name: node
          image: train:1
          resources:
            limits:
              nvidia.com/gpu: "4"
        schedulerName: volcano
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: train
  namespace: team-a
  labels:
    ray.io/gang-scheduling-enabled: "true"
    volcano.sh/network-topology-mode: hard
    volcano.sh/network-topology-highest-tier-allowed: "2"
  annotations:
    gangkeeper.dev/topology-required: block
    gangkeeper.dev/min-member: "3"
    gangkeeper.dev/min-resources: '{"nvidia.com/gpu":"12"}'
    gangkeeper.dev/topology: '{"scheduler":"volcano","required":"block","preferred":null,"source":"annotation","mode":"hard","highestTierAllowed":2}'
    gangkeeper.dev/written: '[{"path":["metadata","labels","volcano.sh/network-topology-mode"],"digest":"b5c5b312"},{"path":["metadata","labels","volcano.sh/network-topology-highest-tier-allowed"],"digest":"cc11310c"}]'
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      metadata:
        labels:
          role: leader
        annotations: {}
      spec:
        containers:
        - name: node
          image: train:1
          resources:
            limits:
              nvidia.com/gpu: "4"
        schedulerName: volcano
  workerGroupSpecs:
  - groupName: workers
    replicas: 2
    minReplicas: 2
    maxReplicas: 2
    rayStartParams: {}
    template:
      metadata:
        labels:
          role: w
        annotations: {}
      spec:
        containers:
        - name: node
          image: train:1
          resources:
            limits:
              nvidia.com/gpu: "4"
        schedulerName: volcano
