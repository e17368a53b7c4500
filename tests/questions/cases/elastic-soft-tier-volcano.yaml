# ask: why vcjob/one -n a
# truth: never-starts on this idle cluster: with any networkTopology Volcano wants room for all 6 pending pods; without the tier 4 pods start
# cause: never-starts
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
metadata: {annotations: {scheduling.k8s.io/group-name: one-1f4585da-d0c0-46b4-9247-666c979fc44e}, name: one-w-0, namespace: a, ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1, controller: true, kind: Job, name: one}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'pod group is not ready, 2 minAvailable, 6 Pending; Pending: 6 Unschedulable', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: one-1f4585da-d0c0-46b4-9247-666c979fc44e}, name: one-w-1, namespace: a, ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1, controller: true, kind: Job, name: one}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'pod group is not ready, 2 minAvailable, 6 Pending; Pending: 6 Unschedulable', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: one-1f4585da-d0c0-46b4-9247-666c979fc44e}, name: one-w-2, namespace: a, ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1, controller: true, kind: Job, name: one}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'pod group is not ready, 2 minAvailable, 6 Pending; Pending: 6 Unschedulable', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: one-1f4585da-d0c0-46b4-9247-666c979fc44e}, name: one-w-3, namespace: a, ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1, controller: true, kind: Job, name: one}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'pod group is not ready, 2 minAvailable, 6 Pending; Pending: 6 Unschedulable', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: one-1f4585da-d0c0-46b4-9247-666c979fc44e}, name: one-w-4, namespace: a, ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1, controller: true, kind: Job, name: one}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'pod group is not ready, 2 minAvailable, 6 Pending; Pending: 6 Unschedulable', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: one-1f4585da-d0c0-46b4-9247-666c979fc44e}, name: one-w-5, namespace: a, ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1, controller: true, kind: Job, name: one}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'pod group is not ready, 2 minAvailable, 6 Pending; Pending: 6 Unschedulable', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"2","memory":"2Gi","nvidia.com/gpu":"16"}', gangkeeper.dev/topology: '{"scheduler":"volcano","required":null,"preferred":"rack","source":"annotation","mode":"soft","highestTierAllowed":1}', gangkeeper.dev/topology-preferred: rack, gangkeeper.dev/written: '[{"path":["spec","networkTopology"],"digest":"b8df72e1"}]'}, name: one, namespace: a}
spec: {minAvailable: 2, networkTopology: {highestTierAllowed: 1, mode: soft}, queue: a, schedulerName: volcano, tasks: [{minAvailable: 6, name: w, replicas: 6, template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}, schedulerName: volcano}}}]}
status: {conditions: [{status: Pending}], state: {phase: Pending}}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"2","memory":"2Gi","nvidia.com/gpu":"16"}', gangkeeper.dev/topology: '{"scheduler":"volcano","required":null,"preferred":"rack","source":"annotation","mode":"soft","highestTierAllowed":1}', gangkeeper.dev/topology-preferred: rack, gangkeeper.dev/written: '[{"path":["spec","networkTopology"],"digest":"b8df72e1"}]'}, name: one-1f4585da-d0c0-46b4-9247-666c979fc44e, namespace: a, ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1, controller: true, kind: Job, name: one}]}
spec: {minMember: 2, minResources: {count/pods: '2', cpu: '2', memory: 2Gi, pods: '2', requests.cpu: '2', requests.memory: 2Gi}, minTaskMember: {w: 6}, networkTopology: {highestTierAllowed: 1, mode: soft}, queue: a}
status: {conditions: [{message: '2/6 tasks in gang unschedulable: pod group is not ready, 2 minAvailable, 6 Pending; Pending: 6 Unschedulable', reason: NotEnoughResources, status: 'True', type: Unschedulable}], phase: Inqueue}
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
