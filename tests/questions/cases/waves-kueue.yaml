# ask: why job/one -n a
# truth: 4 of its 6 pods run, and it completes in two waves
# cause: not never-starts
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
metadata: {annotations: {kueue.x-k8s.io/workload: job-one-30af0}, name: one-0-qp8xb, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n0}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: job-one-30af0}, name: one-1-qpndq, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r1n1}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: job-one-30af0}, name: one-2-d4t22, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r1n0}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: job-one-30af0}, name: one-3-vsdpg, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n1}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: job-one-30af0}, name: one-4-57dvc, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: '0/50 nodes are available: 4 Insufficient nvidia.com/gpu, 46 node(s) didn''t match Pod''s node affinity/selector. no new claims to deallocate, preemption: 0/50 nodes are available: 4 No preemption victims found for incoming pod, 46 Preemption is not helpful for scheduling.', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: job-one-30af0}, name: one-5-5z594, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: '0/50 nodes are available: 4 Insufficient nvidia.com/gpu, 46 node(s) didn''t match Pod''s node affinity/selector. no new claims to deallocate, preemption: 0/50 nodes are available: 4 No preemption victims found for incoming pod, 46 Preemption is not helpful for scheduling.', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: batch/v1
kind: Job
metadata: {annotations: {gangkeeper.dev/min-member: '6', gangkeeper.dev/min-resources: '{"cpu":"6","memory":"6Gi","nvidia.com/gpu":"48"}'}, labels: {kueue.x-k8s.io/queue-name: a}, name: one, namespace: a}
spec: {completionMode: Indexed, completions: 6, parallelism: 6, suspend: false, template: {metadata: {annotations: {kueue.x-k8s.io/workload: job-one-30af0}, labels: {batch.kubernetes.io/controller-uid: 4e989e27-b8fc-4653-acd1-78c56eac8ebc, batch.kubernetes.io/job-name: one, controller-uid: 4e989e27-b8fc-4653-acd1-78c56eac8ebc, job-name: one, kueue.x-k8s.io/cluster-queue-name: a, kueue.x-k8s.io/local-queue-name: a, kueue.x-k8s.io/podset: main}}, spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab, example.com/pool: h100}, schedulerName: default-scheduler}}}
status: {conditions: [{message: Job resumed, reason: JobResumed, status: 'False', type: Suspended}]}
---
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: p}
spec: {fixedCapacity: true, match: {namespaces: [a]}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: a}
spec: {flavorFungibility: {whenCanBorrow: MayStopSearch}, namespaceSelector: {}, preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}, queueingStrategy: BestEffortFIFO, resourceGroups: [{coveredResources: [cpu, memory, nvidia.com/gpu], flavors: [{name: h100, resources: [{name: cpu, nominalQuota: 1k}, {name: memory, nominalQuota: 10Ti}, {name: nvidia.com/gpu, nominalQuota: '64'}]}]}], stopPolicy: None}
status: {conditions: [{message: Can admit new workloads, reason: Ready, status: 'True', type: Active}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: a, namespace: a}
spec: {clusterQueue: a, stopPolicy: None}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: h100}
spec: {nodeLabels: {example.com/cluster: lab, example.com/pool: h100}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {labels: {kueue.x-k8s.io/job-uid: 4e989e27-b8fc-4653-acd1-78c56eac8ebc}, name: job-one-30af0, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one}]}
spec: {active: true, podSets: [{count: 6, name: main}], priority: 0, queueName: a}
status: {admission: {clusterQueue: a, podSetAssignments: [{count: 6, flavors: {cpu: h100, memory: h100, nvidia.com/gpu: h100}, name: main, resourceUsage: {cpu: '6', memory: 6Gi, nvidia.com/gpu: '48'}}]}, conditions: [{message: Quota reserved in ClusterQueue a, reason: QuotaReserved, status: 'True', type: QuotaReserved}, {message: The workload is admitted, reason: Admitted, status: 'True', type: Admitted}, {message: Not all pods are ready or succeeded, reason: WaitForStart, status: 'False', type: PodsReady}]}
