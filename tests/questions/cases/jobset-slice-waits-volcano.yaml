# ask: why jobset/one -n a
# truth: waiting: the second slice has a Pending PodGroup and no node; it started when the notebook ended
# cause: not running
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
metadata: {annotations: {scheduling.k8s.io/group-name: podgroup-c07f59c3-c93a-4f61-be9f-a796c6bf2fa7}, name: one-w-0-0-gtt2f, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one-w-0}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: podgroup-c07f59c3-c93a-4f61-be9f-a796c6bf2fa7}, name: one-w-0-1-mk8gg, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one-w-0}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: podgroup-3010e889-5dce-4031-ac6c-c31e69984f45}, name: one-w-1-0-8t4sh, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one-w-1}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r1n0}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: podgroup-3010e889-5dce-4031-ac6c-c31e69984f45}, name: one-w-1-1-ht6hw, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one-w-1}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n1}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {name: notebook-1, namespace: nb}
spec: {containers: [{name: m, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', nvidia.com/gpu: '8'}}}], nodeName: r0n0}
status: {phase: Running}
---
apiVersion: batch/v1
kind: Job
metadata: {name: one-w-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: one}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: one-w-1, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: one}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"2","memory":"2Gi","nvidia.com/gpu":"16"}'}, name: one, namespace: a}
spec: {replicatedJobs: [{name: w, replicas: 2, template: {metadata: {annotations: {scheduling.volcano.sh/group-min-member: '2'}}, spec: {completionMode: Indexed, completions: 2, parallelism: 2, template: {metadata: {annotations: {scheduling.volcano.sh/queue-name: a}}, spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}, schedulerName: volcano}}}}}], startupPolicy: {startupPolicyOrder: AnyOrder}}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: podgroup-3010e889-5dce-4031-ac6c-c31e69984f45, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one-w-1}]}
spec: {minMember: 2, minResources: {count/pods: '2', cpu: '2', memory: 2Gi, nvidia.com/gpu: '16', pods: '2', requests.cpu: '2', requests.memory: 2Gi, requests.nvidia.com/gpu: '16'}, queue: a}
status: {conditions: [{reason: tasks in gang are ready to be scheduled, status: 'True', type: Scheduled}], phase: Running}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: podgroup-c07f59c3-c93a-4f61-be9f-a796c6bf2fa7, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one-w-0}]}
spec: {minMember: 2, minResources: {count/pods: '2', cpu: '2', memory: 2Gi, nvidia.com/gpu: '16', pods: '2', requests.cpu: '2', requests.memory: 2Gi, requests.nvidia.com/gpu: '16'}, queue: a}
status: {conditions: [{message: '2/2 tasks in gang unschedulable: pod group is not ready, 2 Pending, 2 minAvailable; Pending: 2 Unschedulable', reason: NotEnoughResources, status: 'True', type: Unschedulable}], phase: Pending}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: a}
spec: {parent: root, reclaimable: true, weight: 1}
status: {allocated: {cpu: '2', memory: 2Gi, nvidia.com/gpu: '16', pods: '2'}, state: Open}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: root}
spec: {guarantee: {}, reclaimable: false, weight: 1}
status: {allocated: {cpu: '2', memory: 2Gi, nvidia.com/gpu: '16', pods: '2'}, state: Open}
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
