# ask: why trainjob/one -n a
# truth: fragmented is right, but the remedy "require tier 2 (block)" is denied by gangkeeper itself (limit-level)
# cause: fragmented
# lacks: require tier 2
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "enqueue, allocate, preempt, backfill", "tiers": [{"plugins": [{"name": "priority"}, {"name": "gang", "enablePreemptable": false}, {"name": "conformance"}]}, {"plugins": [{"name": "overcommit"}, {"name": "drf", "enablePreemptable": false}, {"name": "predicates"}, {"name": "nodeorder"}, {"name": "binpack"}, {"name": "capacity", "enableHierarchy": true}, {"name": "network-topology-aware"}]}]}'}
---
apiVersion: v1
kind: Event
metadata: {name: one-node-0-0-4xkxk.18f6e31f1fa4db6c, namespace: a}
involvedObject: {apiVersion: v1, kind: Pod, name: one-node-0-0-4xkxk, namespace: a}
message: 'pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable'
reason: FailedScheduling
type: Warning
---
apiVersion: v1
kind: Event
metadata: {name: one-node-0-1-fkxbd.18f6e31f1fa589b4, namespace: a}
involvedObject: {apiVersion: v1, kind: Pod, name: one-node-0-1-fkxbd, namespace: a}
message: 'pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable'
reason: FailedScheduling
type: Warning
---
apiVersion: v1
kind: Event
metadata: {name: one-node-0.18f6e31ee7ca7329, namespace: a}
involvedObject: {apiVersion: batch/v1, kind: Job, name: one-node-0, namespace: a}
message: 'Created pod: one-node-0-0-4xkxk'
reason: SuccessfulCreate
type: Normal
---
apiVersion: v1
kind: Event
metadata: {name: one-node-0.18f6e31ee8d73c95, namespace: a}
involvedObject: {apiVersion: batch/v1, kind: Job, name: one-node-0, namespace: a}
message: 'Created pod: one-node-0-1-fkxbd'
reason: SuccessfulCreate
type: Normal
---
apiVersion: v1
kind: Event
metadata: {name: one.18f6e31f1fa3c21a, namespace: a}
involvedObject: {apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, name: one, namespace: a}
message: '2/2 tasks in gang unschedulable: pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable'
reason: Unschedulable
type: Warning
---
apiVersion: v1
kind: Namespace
metadata: {labels: {example.com/cluster: lab, kubernetes.io/metadata.name: a}, name: a}
---
apiVersion: v1
kind: Namespace
metadata: {labels: {example.com/cluster: lab, kubernetes.io/metadata.name: nb}, name: nb}
---
apiVersion: v1
kind: Node
metadata: {labels: {example.com/block: b0, example.com/cluster: lab, example.com/pool: h100, example.com/rack: r0, kubernetes.io/hostname: r0n0}, name: r0n0}
spec: {}
status: {allocatable: {cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {labels: {example.com/block: b0, example.com/cluster: lab, example.com/pool: h100, example.com/rack: r0, kubernetes.io/hostname: r0n1}, name: r0n1}
spec: {}
status: {allocatable: {cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {labels: {example.com/block: b0, example.com/cluster: lab, example.com/pool: h100, example.com/rack: r1, kubernetes.io/hostname: r1n0}, name: r1n0}
spec: {}
status: {allocatable: {cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {labels: {example.com/block: b0, example.com/cluster: lab, example.com/pool: h100, example.com/rack: r1, kubernetes.io/hostname: r1n1}, name: r1n1}
spec: {}
status: {allocatable: {cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110'}}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: one}, name: one-node-0-0-4xkxk, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: one}, name: one-node-0-1-fkxbd, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {name: notebook-1, namespace: nb}
spec: {containers: [{name: m, resources: {limits: {nvidia.com/gpu: '1'}, requests: {cpu: '1', nvidia.com/gpu: '1'}}}], nodeName: r0n0}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {name: notebook-2, namespace: nb}
spec: {containers: [{name: m, resources: {limits: {nvidia.com/gpu: '1'}, requests: {cpu: '1', nvidia.com/gpu: '1'}}}], nodeName: r1n0}
status: {phase: Running}
---
apiVersion: batch/v1
kind: Job
metadata: {name: one-node-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: one}]}
---
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: p}
spec: {limits: {widestLevel: rack}, match: {namespaces: [a]}}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: one, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: one}]}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: one, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: one}]}
spec: {minMember: 2, minResources: {cpu: '2', memory: 2Gi, nvidia.com/gpu: '16'}, networkTopology: {highestTierAllowed: 1, mode: hard}, queue: a}
status: {conditions: [{message: '2/2 tasks in gang unschedulable: pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable', reason: NotEnoughResources, status: 'True', type: Unschedulable}], phase: Inqueue}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: a}
spec: {parent: root, reclaimable: true, weight: 1}
status: {allocated: {cpu: '0', memory: '0'}, state: Open}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: root}
spec: {guarantee: {}, reclaimable: false, weight: 1}
status: {allocated: {cpu: '13', memory: 13Gi, pods: '13', v11q.example.com/gpu: '16', v12q.example.com/gpu: '12', v19q.example.com/gpu: '24', v9q.example.com/gpu: '32'}, state: Open}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: b0}
spec: {members: [{selector: {exactMatch: {name: r0}}, type: HyperNode}, {selector: {exactMatch: {name: r1}}, type: HyperNode}], tier: 2, tierName: block}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: r0}
spec: {members: [{selector: {exactMatch: {name: r0n0}}, type: Node}, {selector: {exactMatch: {name: r0n1}}, type: Node}], tier: 1, tierName: rack}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: r1}
spec: {members: [{selector: {exactMatch: {name: r1n0}}, type: Node}, {selector: {exactMatch: {name: r1n1}}, type: Node}], tier: 1, tierName: rack}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"2","memory":"2Gi","nvidia.com/gpu":"16"}', gangkeeper.dev/runtime: 'sha256:be1d7f8d4e2c367e', gangkeeper.dev/topology: '{"scheduler":"volcano","required":"rack","preferred":null,"source":"annotation","mode":"hard","highestTierAllowed":1}', gangkeeper.dev/topology-required: rack}, name: one, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt0}, suspend: false, trainer: {numNodes: 2}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt0, namespace: a}
spec: {mlPolicy: {numNodes: 1, torch: {}}, podGroupPolicy: {volcano: {}}, template: {metadata: {annotations: {scheduling.volcano.sh/queue-name: a}}, spec: {replicatedJobs: [{name: node, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}, schedulerName: volcano}}}}}]}}}
