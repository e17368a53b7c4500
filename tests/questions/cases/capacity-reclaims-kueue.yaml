# ask: capacity -n a
# truth: jobs of 1 and of 2 started at once, by reclaiming the queue's own nominal quota
# withPreemption: 2..4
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
metadata: {annotations: {kueue.x-k8s.io/workload: job-b0-80222}, name: b0-0-zf8f7, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: b0}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n0}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: job-b1-d8bb8}, name: b1-0-wcsxk, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: b1}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n1}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: job-b2-bd64e}, name: b2-0-j6qkw, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: b2}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r1n0}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: job-b3-3278d}, name: b3-0-jmqh7, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: b3}]}
spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r1n1}
status: {phase: Running}
---
apiVersion: batch/v1
kind: Job
metadata: {annotations: {gangkeeper.dev/min-member: '1', gangkeeper.dev/min-resources: '{"cpu":"1","memory":"1Gi","nvidia.com/gpu":"8"}'}, labels: {kueue.x-k8s.io/queue-name: b}, name: b0, namespace: b}
spec: {completionMode: Indexed, completions: 1, parallelism: 1, suspend: false, template: {metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: 'true', kueue.x-k8s.io/workload: job-b0-80222}, labels: {batch.kubernetes.io/controller-uid: 67420b34-4757-494d-a948-48d912e252fe, batch.kubernetes.io/job-name: b0, controller-uid: 67420b34-4757-494d-a948-48d912e252fe, job-name: b0, kueue.x-k8s.io/cluster-queue-name: b, kueue.x-k8s.io/local-queue-name: b, kueue.x-k8s.io/podset: main}}, spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab, example.com/pool: h100}, schedulerName: default-scheduler, schedulingGates: [{name: kueue.x-k8s.io/topology}]}}}
status: {conditions: [{message: Job resumed, reason: JobResumed, status: 'False', type: Suspended}]}
---
apiVersion: batch/v1
kind: Job
metadata: {annotations: {gangkeeper.dev/min-member: '1', gangkeeper.dev/min-resources: '{"cpu":"1","memory":"1Gi","nvidia.com/gpu":"8"}'}, labels: {kueue.x-k8s.io/queue-name: b}, name: b1, namespace: b}
spec: {completionMode: Indexed, completions: 1, parallelism: 1, suspend: false, template: {metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: 'true', kueue.x-k8s.io/workload: job-b1-d8bb8}, labels: {batch.kubernetes.io/controller-uid: 52e533e6-22dc-41f5-8bd5-27555591487c, batch.kubernetes.io/job-name: b1, controller-uid: 52e533e6-22dc-41f5-8bd5-27555591487c, job-name: b1, kueue.x-k8s.io/cluster-queue-name: b, kueue.x-k8s.io/local-queue-name: b, kueue.x-k8s.io/podset: main}}, spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab, example.com/pool: h100}, schedulerName: default-scheduler, schedulingGates: [{name: kueue.x-k8s.io/topology}]}}}
status: {conditions: [{message: Job resumed, reason: JobResumed, status: 'False', type: Suspended}]}
---
apiVersion: batch/v1
kind: Job
metadata: {annotations: {gangkeeper.dev/min-member: '1', gangkeeper.dev/min-resources: '{"cpu":"1","memory":"1Gi","nvidia.com/gpu":"8"}'}, labels: {kueue.x-k8s.io/queue-name: b}, name: b2, namespace: b}
spec: {completionMode: Indexed, completions: 1, parallelism: 1, suspend: false, template: {metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: 'true', kueue.x-k8s.io/workload: job-b2-bd64e}, labels: {batch.kubernetes.io/controller-uid: e7869a9b-9803-49f3-a751-ee10727e541d, batch.kubernetes.io/job-name: b2, controller-uid: e7869a9b-9803-49f3-a751-ee10727e541d, job-name: b2, kueue.x-k8s.io/cluster-queue-name: b, kueue.x-k8s.io/local-queue-name: b, kueue.x-k8s.io/podset: main}}, spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab, example.com/pool: h100}, schedulerName: default-scheduler, schedulingGates: [{name: kueue.x-k8s.io/topology}]}}}
status: {conditions: [{message: Job resumed, reason: JobResumed, status: 'False', type: Suspended}]}
---
apiVersion: batch/v1
kind: Job
metadata: {annotations: {gangkeeper.dev/min-member: '1', gangkeeper.dev/min-resources: '{"cpu":"1","memory":"1Gi","nvidia.com/gpu":"8"}'}, labels: {kueue.x-k8s.io/queue-name: b}, name: b3, namespace: b}
spec: {completionMode: Indexed, completions: 1, parallelism: 1, suspend: false, template: {metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: 'true', kueue.x-k8s.io/workload: job-b3-3278d}, labels: {batch.kubernetes.io/controller-uid: f911ca24-593a-4036-a123-112f3b3feb56, batch.kubernetes.io/job-name: b3, controller-uid: f911ca24-593a-4036-a123-112f3b3feb56, job-name: b3, kueue.x-k8s.io/cluster-queue-name: b, kueue.x-k8s.io/local-queue-name: b, kueue.x-k8s.io/podset: main}}, spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab, example.com/pool: h100}, schedulerName: default-scheduler, schedulingGates: [{name: kueue.x-k8s.io/topology}]}}}
status: {conditions: [{message: Job resumed, reason: JobResumed, status: 'False', type: Suspended}]}
---
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: p}
spec: {match: {namespaces: [a]}, topology: {preferred: rack}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: a}
spec: {cohortName: c, flavorFungibility: {whenCanBorrow: MayStopSearch}, namespaceSelector: {}, preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Any, withinClusterQueue: Never}, queueingStrategy: BestEffortFIFO, resourceGroups: [{coveredResources: [cpu, memory, nvidia.com/gpu], flavors: [{name: h100, resources: [{name: cpu, nominalQuota: 1k}, {name: memory, nominalQuota: 10Ti}, {name: nvidia.com/gpu, nominalQuota: '16'}]}]}], stopPolicy: None}
status: {conditions: [{message: Can admit new workloads, reason: Ready, status: 'True', type: Active}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: b}
spec: {cohortName: c, flavorFungibility: {whenCanBorrow: MayStopSearch}, namespaceSelector: {}, preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}, queueingStrategy: BestEffortFIFO, resourceGroups: [{coveredResources: [cpu, memory, nvidia.com/gpu], flavors: [{name: h100, resources: [{name: cpu, nominalQuota: 1k}, {name: memory, nominalQuota: 10Ti}, {name: nvidia.com/gpu, nominalQuota: '16'}]}]}], stopPolicy: None}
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
metadata: {labels: {kueue.x-k8s.io/job-uid: 67420b34-4757-494d-a948-48d912e252fe}, name: job-b0-80222, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: b0}]}
spec: {active: true, podSets: [{count: 1, name: main}], priority: 0, queueName: b}
status: {admission: {clusterQueue: b, podSetAssignments: [{count: 1, flavors: {cpu: h100, memory: h100, nvidia.com/gpu: h100}, name: main, resourceUsage: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}, topologyAssignment: {levels: [kubernetes.io/hostname], slices: [{domainCount: 1, podCounts: {universal: 1}, valuesPerLevel: [{universal: r0n0}]}]}}]}, conditions: [{message: Quota reserved in ClusterQueue b, reason: QuotaReserved, status: 'True', type: QuotaReserved}, {message: The workload is admitted, reason: Admitted, status: 'True', type: Admitted}, {message: All pods reached readiness and the workload is running, reason: Started, status: 'True', type: PodsReady}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {labels: {kueue.x-k8s.io/job-uid: 52e533e6-22dc-41f5-8bd5-27555591487c}, name: job-b1-d8bb8, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: b1}]}
spec: {active: true, podSets: [{count: 1, name: main}], priority: 0, queueName: b}
status: {admission: {clusterQueue: b, podSetAssignments: [{count: 1, flavors: {cpu: h100, memory: h100, nvidia.com/gpu: h100}, name: main, resourceUsage: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}, topologyAssignment: {levels: [kubernetes.io/hostname], slices: [{domainCount: 1, podCounts: {universal: 1}, valuesPerLevel: [{universal: r0n1}]}]}}]}, conditions: [{message: Quota reserved in ClusterQueue b, reason: QuotaReserved, status: 'True', type: QuotaReserved}, {message: The workload is admitted, reason: Admitted, status: 'True', type: Admitted}, {message: All pods reached readiness and the workload is running, reason: Started, status: 'True', type: PodsReady}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {labels: {kueue.x-k8s.io/job-uid: e7869a9b-9803-49f3-a751-ee10727e541d}, name: job-b2-bd64e, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: b2}]}
spec: {active: true, podSets: [{count: 1, name: main}], priority: 0, queueName: b}
status: {admission: {clusterQueue: b, podSetAssignments: [{count: 1, flavors: {cpu: h100, memory: h100, nvidia.com/gpu: h100}, name: main, resourceUsage: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}, topologyAssignment: {levels: [kubernetes.io/hostname], slices: [{domainCount: 1, podCounts: {universal: 1}, valuesPerLevel: [{universal: r1n0}]}]}}]}, conditions: [{message: Quota reserved in ClusterQueue b, reason: QuotaReserved, status: 'True', type: QuotaReserved}, {message: The workload is admitted, reason: Admitted, status: 'True', type: Admitted}, {message: All pods reached readiness and the workload is running, reason: Started, status: 'True', type: PodsReady}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {labels: {kueue.x-k8s.io/job-uid: f911ca24-593a-4036-a123-112f3b3feb56}, name: job-b3-3278d, namespace: b, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: b3}]}
spec: {active: true, podSets: [{count: 1, name: main}], priority: 0, queueName: b}
status: {admission: {clusterQueue: b, podSetAssignments: [{count: 1, flavors: {cpu: h100, memory: h100, nvidia.com/gpu: h100}, name: main, resourceUsage: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}, topologyAssignment: {levels: [kubernetes.io/hostname], slices: [{domainCount: 1, podCounts: {universal: 1}, valuesPerLevel: [{universal: r1n1}]}]}}]}, conditions: [{message: Quota reserved in ClusterQueue b, reason: QuotaReserved, status: 'True', type: QuotaReserved}, {message: The workload is admitted, reason: Admitted, status: 'True', type: Admitted}, {message: All pods reached readiness and the workload is running, reason: Started, status: 'True', type: PodsReady}]}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt0, namespace: a}
spec: {mlPolicy: {numNodes: 1, torch: {}}, template: {spec: {replicatedJobs: [{name: node, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}}}}}}]}}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {labels: {kueue.x-k8s.io/queue-name: a}, name: like, namespace: a}
spec: {runtimeRef: {kind: TrainingRuntime, name: rt0}, trainer: {numNodes: 2}}
