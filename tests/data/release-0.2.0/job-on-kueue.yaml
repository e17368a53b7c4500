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
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata:
  name: fabric
spec:
  levels:
  - nodeLabel: example.com/block
  - nodeLabel: example.com/rack
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: gpu
spec:
  nodeLabels:
    example.com/block: one
  topologyName: fabric
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: shared
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources:
    - nvidia.com/gpu
    flavors:
    - name: gpu
      resources:
      - name: nvidia.com/gpu
        nominalQuota: "32"
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: research
  namespace: team-a
spec:
  clusterQueue: shared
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
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: train
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: research
  annotations:
    gangkeeper.dev/topology-required: block
spec:
  replicatedJobs:
  - name: node
    template:
      metadata:
        labels: {}
        annotations: {}
      spec:
        parallelism: 2
        completions: 2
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
  - name: leader
    template:
      metadata:
        labels: {}
        annotations: {}
      spec:
        parallelism: 1
        completions: 1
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
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: train
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: research
  annotations:
    gangkeeper.dev/topology-required: block
    gangkeeper.dev/min-member: "3"
    gangkeeper.dev/min-resources: '{"nvidia.com/gpu":"12"}'
    gangkeeper.dev/topology: '{"scheduler":"kueue","required":"block","preferred":null,"source":"annotation"}'
    gangkeeper.dev/written: '[{"path":["metadata","annotations","kueue.x-k8s.io/podset-required-topology"],"digest":"50829b38","roles":["node","leader"]},{"path":["metadata","annotations","kueue.x-k8s.io/podset-group-name"],"digest":"0c752c5c","roles":["node","leader"]}]'
spec:
  replicatedJobs:
  - name: node
    template:
      metadata:
        labels: {}
        annotations: {}
      spec:
        parallelism: 2
        completions: 2
        template:
          metadata:
            labels:
              role: w
            annotations:
              kueue.x-k8s.io/podset-required-topology: example.com/block
              kueue.x-k8s.io/podset-group-name: gangkeeper
          spec:
            containers:
            - name: node
              image: train:1
              resources:
                limits:
                  nvidia.com/gpu: "4"
  - name: leader
    template:
      metadata:
        labels: {}
        annotations: {}
      spec:
        parallelism: 1
        completions: 1
        template:
          metadata:
            labels:
              role: leader
            annotations:
              kueue.x-k8s.io/podset-required-topology: example.com/block
              kueue.x-k8s.io/podset-group-name: gangkeeper
          spec:
            containers:
            - name: node
              image: train:1
              resources:
                limits:
                  nvidia.com/gpu: "4"
