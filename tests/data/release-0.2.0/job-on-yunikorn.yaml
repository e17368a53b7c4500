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
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: team-a
  labels: {}
  annotations:
    gangkeeper.dev/topology-required: block
spec:
  parallelism: 2
  completions: 2
  completionMode: Indexed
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
      schedulerName: yunikorn
      restartPolicy: Never
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: team-a
  labels: {}
  annotations:
    gangkeeper.dev/topology-required: block
    gangkeeper.dev/min-member: "2"
    gangkeeper.dev/min-resources: '{"nvidia.com/gpu":"8"}'
    gangkeeper.dev/topology: '{"scheduler":"yunikorn","required":"block","preferred":null,"source":"annotation"}'
    gangkeeper.dev/written: '[{"path":["metadata","labels","yunikorn.apache.org/app-id"],"digest":"c7714fa8","roles":["pods"]},{"path":["metadata","annotations","yunikorn.apache.org/task-groups"],"digest":"b6e59968","roles":["pods"]},{"path":["metadata","annotations","yunikorn.apache.org/task-group-name"],"digest":"eca0dcca","roles":["pods"]},{"path":["spec","affinity","podAffinity","requiredDuringSchedulingIgnoredDuringExecution"],"digest":"4ad3c88b","roles":["pods"]}]'
spec:
  parallelism: 2
  completions: 2
  completionMode: Indexed
  template:
    metadata:
      labels:
        role: w
        yunikorn.apache.org/app-id: team-a-train-34a1223c4b
      annotations:
        yunikorn.apache.org/task-groups: '[{"name":"pods","minMember":2,"minResource":{"nvidia.com/gpu":"4"},"affinity":{"podAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{"labelSelector":{"matchLabels":{"yunikorn.apache.org/app-id":"team-a-train-34a1223c4b"}},"topologyKey":"example.com/block"}]}}}]'
        yunikorn.apache.org/task-group-name: pods
    spec:
      containers:
      - name: node
        image: train:1
        resources:
          limits:
            nvidia.com/gpu: "4"
      schedulerName: yunikorn
      restartPolicy: Never
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                yunikorn.apache.org/app-id: team-a-train-34a1223c4b
            topologyKey: example.com/block
