# expect: report
# effect: hangs
# why: A JobSet's Jobs run together. Two slices start and hold their GPUs, and the queue never has room for the third.
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "enqueue, allocate, preempt, backfill", "tiers": [{"plugins": [{"name": "priority"},
    {"name": "gang", "enablePreemptable": false}, {"name": "conformance"}]}, {"plugins": [{"name": "overcommit"}, {"name":
    "drf", "enablePreemptable": false}, {"name": "predicates"}, {"name": "nodeorder"}, {"name": "binpack"}, {"name": "capacity",
    "enableHierarchy": true}, {"name": "network-topology-aware"}]}]}'}
---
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
  name: r1n0
  labels: {kubernetes.io/hostname: r1n0, example.com/pool: h100, example.com/rack: r1}
status:
  allocatable: {cpu: '32', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: r1n1
  labels: {kubernetes.io/hostname: r1n1, example.com/pool: h100, example.com/rack: r1}
status:
  allocatable: {cpu: '32', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: r2n0
  labels: {kubernetes.io/hostname: r2n0, example.com/pool: h100, example.com/rack: r2}
status:
  allocatable: {cpu: '32', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: r2n1
  labels: {kubernetes.io/hostname: r2n1, example.com/pool: h100, example.com/rack: r2}
status:
  allocatable: {cpu: '32', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: r0}
spec:
  tier: 1
  tierName: rack
  members:
  - type: Node
    selector:
      exactMatch: {name: r0n0}
  - type: Node
    selector:
      exactMatch: {name: r0n1}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: r1}
spec:
  tier: 1
  tierName: rack
  members:
  - type: Node
    selector:
      exactMatch: {name: r1n0}
  - type: Node
    selector:
      exactMatch: {name: r1n1}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: r2}
spec:
  tier: 1
  tierName: rack
  members:
  - type: Node
    selector:
      exactMatch: {name: r2n0}
  - type: Node
    selector:
      exactMatch: {name: r2n1}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research}
spec:
  weight: 1
  capability: {nvidia.com/gpu: '32'}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: train}
spec:
  replicatedJobs:
  - name: w
    replicas: 3
    template:
      metadata:
        annotations: {scheduling.volcano.sh/group-min-member: '2'}
      spec:
        parallelism: 2
        completions: 2
        template:
          metadata:
            annotations: {scheduling.volcano.sh/queue-name: research}
          spec:
            restartPolicy: Never
            containers:
            - name: node
              image: example.com/train:1
              resources:
                requests: {cpu: '1'}
                limits: {nvidia.com/gpu: '8'}
            schedulerName: volcano
