# ask: why trainjob/urgent -n a
# truth: its level stops preemption: the same job with no level started in 1 s
# mentions: preempt
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "enqueue, allocate, preempt, backfill", "tiers": [{"plugins": [{"name": "priority"}, {"name": "gang", "enablePreemptable": false}, {"name": "conformance"}]}, {"plugins": [{"name": "overcommit"}, {"name": "drf", "enablePreemptable": false}, {"name": "predicates"}, {"name": "nodeorder"}, {"name": "binpack"}, {"name": "capacity", "enableHierarchy": true}, {"name": "network-topology-aware"}]}]}'}
---
apiVersion: v1
kind: EventList
items: []
---
apiVersion: v1
kind: Namespace
metadata: {labels: {example.com/cluster: lab, kubernetes.io/metadata.name: a}, name: a}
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
metadata: {annotations: {scheduling.k8s.io/group-name: low1}, name: low1-node-0-0-85cq8, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: low1-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r1n0, priorityClassName: low}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: low1}, name: low1-node-0-1-cqq5l, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: low1-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r1n1, priorityClassName: low}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: low2}, name: low2-node-0-0-fd82z, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: low2-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n1, priorityClassName: low}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: low2}, name: low2-node-0-1-kj28l, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: low2-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n0, priorityClassName: low}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: urgent}, name: urgent-node-0-0-ldscx, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: urgent-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], priorityClassName: high}
status: {conditions: [{message: 'pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: urgent}, name: urgent-node-0-1-hkbsd, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: urgent-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], priorityClassName: high}
status: {conditions: [{message: 'pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: batch/v1
kind: Job
metadata: {name: low1-node-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: low1}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: low2-node-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: low2}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: urgent-node-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: urgent}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: low1, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: low1}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: low2, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: low2}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: urgent, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: urgent}]}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
preemptionPolicy: PreemptLowerPriority
value: 1000
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: low}
preemptionPolicy: PreemptLowerPriority
value: 10
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: low1, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: low1}]}
spec: {minMember: 2, minResources: {cpu: '2', memory: 2Gi, nvidia.com/gpu: '16'}, priorityClassName: low, queue: a}
status: {conditions: [{reason: tasks in gang are ready to be scheduled, status: 'True', type: Scheduled}], phase: Running}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: low2, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: low2}]}
spec: {minMember: 2, minResources: {cpu: '2', memory: 2Gi, nvidia.com/gpu: '16'}, priorityClassName: low, queue: a}
status: {conditions: [{reason: tasks in gang are ready to be scheduled, status: 'True', type: Scheduled}, {message: '1/2 tasks in gang unschedulable: pod group is not ready, 1 Failed, 1 Running, 2 minAvailable', reason: NotEnoughResources, status: 'True', type: Unschedulable}], phase: Running}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: urgent, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: urgent}]}
spec: {minMember: 2, minResources: {cpu: '2', memory: 2Gi, nvidia.com/gpu: '16'}, networkTopology: {highestTierAllowed: 1, mode: hard}, priorityClassName: high, queue: a}
status: {conditions: [{message: '2/2 tasks in gang unschedulable: pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable', reason: NotEnoughResources, status: 'True', type: Unschedulable}], phase: Inqueue}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: a}
spec: {parent: root, reclaimable: true, weight: 1}
status: {allocated: {cpu: '4', memory: 4Gi, nvidia.com/gpu: '32', pods: '4'}, state: Open}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: root}
spec: {guarantee: {}, reclaimable: false, weight: 1}
status: {allocated: {cpu: '4', memory: 4Gi, nvidia.com/gpu: '32', pods: '4'}, state: Open}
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
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"2","memory":"2Gi","nvidia.com/gpu":"16"}', gangkeeper.dev/runtime: 'sha256:a1540a2de799e313'}, name: low1, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt0}, suspend: false, trainer: {numNodes: 2}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"2","memory":"2Gi","nvidia.com/gpu":"16"}', gangkeeper.dev/runtime: 'sha256:a1540a2de799e313'}, name: low2, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt0}, suspend: false, trainer: {numNodes: 2}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"2","memory":"2Gi","nvidia.com/gpu":"16"}', gangkeeper.dev/runtime: 'sha256:a1540a2de799e313', gangkeeper.dev/topology: '{"scheduler":"volcano","required":"rack","preferred":null,"source":"annotation","mode":"hard","highestTierAllowed":1}', gangkeeper.dev/topology-required: rack}, name: urgent, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt1}, suspend: false, trainer: {numNodes: 2}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt0, namespace: a}
spec: {mlPolicy: {numNodes: 1, torch: {}}, podGroupPolicy: {volcano: {}}, template: {metadata: {annotations: {scheduling.volcano.sh/queue-name: a}}, spec: {replicatedJobs: [{name: node, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}, priorityClassName: low, schedulerName: volcano}}}}}]}}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt1, namespace: a}
spec: {mlPolicy: {numNodes: 1, torch: {}}, podGroupPolicy: {volcano: {}}, template: {metadata: {annotations: {scheduling.volcano.sh/queue-name: a}}, spec: {replicatedJobs: [{name: node, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}, priorityClassName: high, schedulerName: volcano}}}}}]}}}
