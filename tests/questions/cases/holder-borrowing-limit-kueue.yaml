# ask: why job/mine -n a
# truth: only "own" holds what it needs; ending "theirs", which is listed first, did nothing
# cause: quota
# holder: own
# lacks: theirs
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
metadata: {labels: {example.com/block: b0, example.com/cluster: lab, example.com/pool: h100, example.com/rack: r0, kubernetes.io/hostname: r0n2}, name: r0n2}
spec: {}
status: {allocatable: {cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {labels: {example.com/block: b0, example.com/cluster: lab, example.com/pool: h100, example.com/rack: r0, kubernetes.io/hostname: r0n3}, name: r0n3}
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
kind: Node
metadata: {labels: {example.com/block: b0, example.com/cluster: lab, example.com/pool: h100, example.com/rack: r1, kubernetes.io/hostname: r1n2}, name: r1n2}
spec: {}
status: {allocatable: {cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {labels: {example.com/block: b0, example.com/cluster: lab, example.com/pool: h100, example.com/rack: r1, kubernetes.io/hostname: r1n3}, name: r1n3}
spec: {}
status: {allocatable: {cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110'}}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: job-own-c6d66}, name: own-0-bpgxb, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: own}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r1n0}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: job-own-c6d66}, name: own-1-9gpx5, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: own}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r1n1}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: job-theirs-9e77b}, name: theirs-0-l7gf6, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: theirs}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n0}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: job-theirs-9e77b}, name: theirs-1-zqgnt, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: theirs}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n1}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: job-theirs-9e77b}, name: theirs-2-kx7gn, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: theirs}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n2}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: job-theirs-9e77b}, name: theirs-3-dx2km, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: theirs}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n3}
status: {phase: Running}
---
apiVersion: batch/v1
kind: Job
metadata: {annotations: {gangkeeper.dev/min-member: '1', gangkeeper.dev/min-resources: '{"cpu":"1","memory":"1Gi","nvidia.com/gpu":"8"}'}, labels: {kueue.x-k8s.io/queue-name: a}, name: mine, namespace: a}
spec: {completionMode: Indexed, completions: 1, parallelism: 1, suspend: true, template: {metadata: {labels: {batch.kubernetes.io/controller-uid: d42813c9-9422-45a5-a7ad-fc94daa66e6c, batch.kubernetes.io/job-name: mine, controller-uid: d42813c9-9422-45a5-a7ad-fc94daa66e6c, job-name: mine}}, spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}, schedulerName: default-scheduler}}}
status: {conditions: [{message: Job suspended, reason: JobSuspended, status: 'True', type: Suspended}]}
---
apiVersion: batch/v1
kind: Job
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"2","memory":"2Gi","nvidia.com/gpu":"16"}'}, labels: {kueue.x-k8s.io/queue-name: a}, name: own, namespace: a}
spec: {completionMode: Indexed, completions: 2, parallelism: 2, suspend: false, template: {metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: 'true', kueue.x-k8s.io/workload: job-own-c6d66}, labels: {batch.kubernetes.io/controller-uid: 6f951dd4-8431-4921-af29-f9ebcc7641fb, batch.kubernetes.io/job-name: own, controller-uid: 6f951dd4-8431-4921-af29-f9ebcc7641fb, job-name: own, kueue.x-k8s.io/cluster-queue-name: a, kueue.x-k8s.io/local-queue-name: a, kueue.x-k8s.io/podset: main}}, spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab, example.com/pool: h100}, schedulerName: default-scheduler, schedulingGates: [{name: kueue.x-k8s.io/topology}]}}}
status: {conditions: [{message: Job resumed, reason: JobResumed, status: 'False', type: Suspended}]}
---
apiVersion: batch/v1
kind: Job
metadata: {annotations: {gangkeeper.dev/min-member: '4', gangkeeper.dev/min-resources: '{"cpu":"4","memory":"4Gi","nvidia.com/gpu":"32"}'}, labels: {kueue.x-k8s.io/queue-name: b}, name: theirs, namespace: b}
spec: {completionMode: Indexed, completions: 4, parallelism: 4, suspend: false, template: {metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: 'true', kueue.x-k8s.io/workload: job-theirs-9e77b}, labels: {batch.kubernetes.io/controller-uid: 0687943f-3acf-4bd2-9caa-cc0abaad7cba, batch.kubernetes.io/job-name: theirs, controller-uid: 0687943f-3acf-4bd2-9caa-cc0abaad7cba, job-name: theirs, kueue.x-k8s.io/cluster-queue-name: b, kueue.x-k8s.io/local-queue-name: b, kueue.x-k8s.io/podset: main}}, spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab, example.com/pool: h100}, schedulerName: default-scheduler, schedulingGates: [{name: kueue.x-k8s.io/topology}]}}}
status: {conditions: [{message: Job resumed, reason: JobResumed, status: 'False', type: Suspended}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: a}
spec: {cohortName: c, flavorFungibility: {whenCanBorrow: MayStopSearch}, namespaceSelector: {}, preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}, queueingStrategy: BestEffortFIFO, resourceGroups: [{coveredResources: [cpu, memory, nvidia.com/gpu], flavors: [{name: h100, resources: [{name: cpu, nominalQuota: 1k}, {name: memory, nominalQuota: 10Ti}, {borrowingLimit: '8', name: nvidia.com/gpu, nominalQuota: '8'}]}]}], stopPolicy: None}
status: {conditions: [{message: Can admit new workloads, reason: Ready, status: 'True', type: Active}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: b}
spec: {cohortName: c, flavorFungibility: {whenCanBorrow: MayStopSearch}, namespaceSelector: {}, preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}, queueingStrategy: BestEffortFIFO, resourceGroups: [{coveredResources: [cpu, memory, nvidia.com/gpu], flavors: [{name: h100, resources: [{name: cpu, nominalQuota: 1k}, {name: memory, nominalQuota: 10Ti}, {name: nvidia.com/gpu, nominalQuota: '56'}]}]}], stopPolicy: None}
status: {conditions: [{message: Can admit new workloads, reason: Ready, status: 'True', type: Active}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: a, namespace: a}
spec: {clusterQueue: a, stopPolicy: None}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: b, namespace: b}
spec: {clusterQueue: b, stopPolicy: None}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: h100}
spec: {nodeLabels: {example.com/cluster: lab, example.com/pool: h100}, topologyName: lab}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: lab}
spec: {levels: [{nodeLabel: example.com/block}, {nodeLabel: example.com/rack}, {nodeLabel: kubernetes.io/hostname}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {labels: {kueue.x-k8s.io/job-uid: d42813c9-9422-45a5-a7ad-fc94daa66e6c}, name: job-mine-ec2a4, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: mine}]}
spec: {active: true, podSets: [{count: 1, name: main}], priority: 0, queueName: a}
status: {conditions: [{message: 'couldn''t assign flavors to pod set main: insufficient unused quota for nvidia.com/gpu in flavor h100, 8 more needed', reason: Pending, status: 'False', type: QuotaReserved}, {message: Not all pods are ready or succeeded, reason: WaitForStart, status: 'False', type: PodsReady}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {labels: {kueue.x-k8s.io/job-uid: 6f951dd4-8431-4921-af29-f9ebcc7641fb}, name: job-own-c6d66, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: own}]}
spec: {active: true, podSets: [{count: 2, name: main}], priority: 0, queueName: a}
status: {admission: {clusterQueue: a, podSetAssignments: [{count: 2, flavors: {cpu: h100, memory: h100, nvidia.com/gpu: h100}, name: main, resourceUsage: {cpu: '2', memory: 2Gi, nvidia.com/gpu: '16'}, topologyAssignment: {levels: [kubernetes.io/hostname], slices: [{domainCount: 2, podCounts: {universal: 1}, valuesPerLevel: [{individual: {prefix: r1n, roots: ['0', '1']}}]}]}}]}, conditions: [{message: All pods reached readiness and the workload is running, reason: Started, status: 'True', type: PodsReady}, {message: Quota reserved in ClusterQueue a, reason: QuotaReserved, status: 'True', type: QuotaReserved}, {message: The workload is admitted, reason: Admitted, status: 'True', type: Admitted}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {labels: {kueue.x-k8s.io/job-uid: 0687943f-3acf-4bd2-9caa-cc0abaad7cba}, name: job-theirs-9e77b, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: theirs}]}
spec: {active: true, podSets: [{count: 4, name: main}], priority: 0, queueName: b}
status: {admission: {clusterQueue: b, podSetAssignments: [{count: 4, flavors: {cpu: h100, memory: h100, nvidia.com/gpu: h100}, name: main, resourceUsage: {cpu: '4', memory: 4Gi, nvidia.com/gpu: '32'}, topologyAssignment: {levels: [kubernetes.io/hostname], slices: [{domainCount: 4, podCounts: {universal: 1}, valuesPerLevel: [{individual: {prefix: r0n, roots: ['0', '1', '2', '3']}}]}]}}]}, conditions: [{message: Quota reserved in ClusterQueue b, reason: QuotaReserved, status: 'True', type: QuotaReserved}, {message: The workload is admitted, reason: Admitted, status: 'True', type: Admitted}, {message: All pods reached readiness and the workload is running, reason: Started, status: 'True', type: PodsReady}]}
