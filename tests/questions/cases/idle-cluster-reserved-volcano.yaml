# ask: why trainjob/fine -n b
# truth: all 32 GPUs are idle; the Inqueue group of a/typo, which can never start, reserves 24. It started when a/typo was deleted
# holder: typo
apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data: {volcano-scheduler.conf: '{"actions": "enqueue, allocate, backfill", "tiers": [{"plugins": [{"name": "priority"}, {"name": "gang", "enablePreemptable": false}, {"name": "conformance"}]}, {"plugins": [{"name": "overcommit"}, {"name": "drf", "enablePreemptable": false}, {"name": "predicates"}, {"name": "nodeorder"}, {"name": "binpack"}, {"name": "proportion"}]}]}'}
---
apiVersion: v1
kind: Event
metadata: {name: fine.18f6e2c463e5f257, namespace: b}
involvedObject: {apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, name: fine, namespace: b}
message: 'resource in cluster is overused: overused nvidia.com/gpu'
reason: Unschedulable
type: Normal
---
apiVersion: v1
kind: Event
metadata: {name: fine.18f6e2c46447dfba, namespace: b}
involvedObject: {apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, name: fine, namespace: b}
message: '2/2 tasks in gang unschedulable: pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable'
reason: Unschedulable
type: Warning
---
apiVersion: v1
kind: Event
metadata: {name: fine.18f6e2c0a626621c, namespace: xb}
involvedObject: {apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, name: fine, namespace: xb}
message: '0/2 tasks in gang unschedulable: pod group is ready, 2 Binding, 2 minAvailable'
reason: Unschedulable
type: Warning
---
apiVersion: v1
kind: Namespace
metadata: {labels: {example.com/cluster: lab, kubernetes.io/metadata.name: a}, name: a}
---
apiVersion: v1
kind: Namespace
metadata: {labels: {example.com/cluster: lab, kubernetes.io/metadata.name: b}, name: b}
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
metadata: {annotations: {scheduling.k8s.io/group-name: typo}, name: typo-node-0-0-85ppb, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: typo-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'pod group is not ready, 3 Pending, 3 minAvailable; Pending: 3 Unschedulable. Origin reason is typo-node-0-1-c4tcs: 0/4 nodes are unavailable: 4 node(s) didn''t match Pod''s node affinity/selector.', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: typo}, name: typo-node-0-1-c4tcs, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: typo-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: '0/4 nodes are unavailable: 4 node(s) didn''t match Pod''s node affinity/selector.', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: typo}, name: typo-node-0-2-gv978, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: typo-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'pod group is not ready, 3 Pending, 3 minAvailable; Pending: 3 Unschedulable. Origin reason is typo-node-0-1-c4tcs: 0/4 nodes are unavailable: 4 node(s) didn''t match Pod''s node affinity/selector.', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: fine}, name: fine-node-0-0-z9zzc, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: fine-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: fine}, name: fine-node-0-1-5j9ht, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: fine-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: batch/v1
kind: Job
metadata: {name: typo-node-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: typo}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: fine-node-0, namespace: b, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: fine}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: typo, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: typo}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: fine, namespace: b, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: fine}]}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: typo, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: typo}]}
spec: {minMember: 3, minResources: {cpu: '3', memory: 3Gi, nvidia.com/gpu: '24'}, queue: a}
status: {conditions: [{message: '3/3 tasks in gang unschedulable: pod group is not ready, 3 Pending, 3 minAvailable; Pending: 3 Unschedulable. Origin reason is typo-node-0-1-c4tcs: 0/4 nodes are unavailable: 4 node(s) didn''t match Pod''s node affinity/selector.', reason: NotEnoughResources, status: 'True', type: Unschedulable}], phase: Inqueue}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: fine, namespace: b, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: fine}]}
spec: {minMember: 2, minResources: {cpu: '2', memory: 2Gi, nvidia.com/gpu: '16'}, queue: b}
status: {conditions: [{message: '2/2 tasks in gang unschedulable: pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable', reason: NotEnoughResources, status: 'True', type: Unschedulable}], phase: Pending}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: a}
spec: {parent: root, reclaimable: true, weight: 1}
status: {allocated: {cpu: '0', memory: '0'}, state: Open}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: b}
spec: {parent: root, reclaimable: true, weight: 1}
status: {allocated: {cpu: '0', memory: '0'}, state: Open}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: root}
spec: {guarantee: {}, reclaimable: false, weight: 1}
status: {allocated: {cpu: '0', memory: '0'}, state: Open}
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
metadata: {annotations: {gangkeeper.dev/min-member: '3', gangkeeper.dev/min-resources: '{"cpu":"3","memory":"3Gi","nvidia.com/gpu":"24"}', gangkeeper.dev/runtime: 'sha256:a1540a2de799e313'}, name: typo, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt2}, suspend: false, trainer: {numNodes: 3}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"2","memory":"2Gi","nvidia.com/gpu":"16"}', gangkeeper.dev/runtime: 'sha256:a1540a2de799e313'}, name: fine, namespace: b}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt3}, suspend: false, trainer: {numNodes: 2}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt2, namespace: a}
spec: {mlPolicy: {numNodes: 1, torch: {}}, podGroupPolicy: {volcano: {}}, template: {metadata: {annotations: {scheduling.volcano.sh/queue-name: a}}, spec: {replicatedJobs: [{name: node, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab, example.com/pool: h10}, schedulerName: volcano}}}}}]}}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt3, namespace: b}
spec: {mlPolicy: {numNodes: 1, torch: {}}, podGroupPolicy: {volcano: {}}, template: {metadata: {annotations: {scheduling.volcano.sh/queue-name: b}}, spec: {replicatedJobs: [{name: node, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}, schedulerName: volcano}}}}}]}}}
