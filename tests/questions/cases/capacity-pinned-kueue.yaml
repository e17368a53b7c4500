# ask: capacity -n b
# truth: Kueue has pinned 3 of 4 nodes for a/loader. Jobs of 4 and of 2 did not start; Kueue says that 1 fits
# now: 1..1
apiVersion: v1
kind: ConfigMapList
items: []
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
metadata: {annotations: {kueue.x-k8s.io/workload: trainjob-loader-76ae1}, name: loader-dataset-initializer-0-0-8cfkj, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: loader-dataset-initializer-0}]}
spec: {containers: [{name: dataset-initializer, resources: {requests: {cpu: '1', memory: 1Gi}}}], nodeName: r0n0}
status: {phase: Running}
---
apiVersion: batch/v1
kind: Job
metadata: {name: loader-dataset-initializer-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: loader}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: loader, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: loader}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: a}
spec: {flavorFungibility: {whenCanBorrow: MayStopSearch}, namespaceSelector: {}, preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}, queueingStrategy: BestEffortFIFO, resourceGroups: [{coveredResources: [cpu, memory, nvidia.com/gpu], flavors: [{name: h100, resources: [{name: cpu, nominalQuota: 1k}, {name: memory, nominalQuota: 10Ti}, {name: nvidia.com/gpu, nominalQuota: '32'}]}]}], stopPolicy: None}
status: {conditions: [{message: Can admit new workloads, reason: Ready, status: 'True', type: Active}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: b}
spec: {flavorFungibility: {whenCanBorrow: MayStopSearch}, namespaceSelector: {}, preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}, queueingStrategy: BestEffortFIFO, resourceGroups: [{coveredResources: [cpu, memory, nvidia.com/gpu], flavors: [{name: h100, resources: [{name: cpu, nominalQuota: 1k}, {name: memory, nominalQuota: 10Ti}, {name: nvidia.com/gpu, nominalQuota: '32'}]}]}], stopPolicy: None}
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
metadata: {labels: {kueue.x-k8s.io/job-uid: a0d68eef-baba-4212-8771-2bf45b4b3543}, name: trainjob-loader-76ae1, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: loader}]}
spec: {active: true, podSets: [{count: 1, name: dataset-initializer}, {count: 3, name: node}], priority: 0, queueName: a}
status: {admission: {clusterQueue: a, podSetAssignments: [{count: 1, flavors: {cpu: h100, memory: h100}, name: dataset-initializer, resourceUsage: {cpu: '1', memory: 1Gi}, topologyAssignment: {levels: [kubernetes.io/hostname], slices: [{domainCount: 1, podCounts: {universal: 1}, valuesPerLevel: [{universal: r0n0}]}]}}, {count: 3, flavors: {cpu: h100, memory: h100, nvidia.com/gpu: h100}, name: node, resourceUsage: {cpu: '3', memory: 3Gi, nvidia.com/gpu: '24'}, topologyAssignment: {levels: [kubernetes.io/hostname], slices: [{domainCount: 3, podCounts: {universal: 1}, valuesPerLevel: [{individual: {prefix: r, roots: [0n0, 0n1, 1n0]}}]}]}}]}, conditions: [{message: Quota reserved in ClusterQueue a, reason: QuotaReserved, status: 'True', type: QuotaReserved}, {message: The workload is admitted, reason: Admitted, status: 'True', type: Admitted}, {message: Not all pods are ready or succeeded, reason: WaitForStart, status: 'False', type: PodsReady}]}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {annotations: {gangkeeper.dev/min-member: '4', gangkeeper.dev/min-resources: '{"cpu":"3","memory":"3Gi","nvidia.com/gpu":"24"}', gangkeeper.dev/runtime: 'sha256:fc7e3364cbd4dd45'}, labels: {kueue.x-k8s.io/queue-name: a}, name: loader, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimePatches: [{manager: kueue.x-k8s.io/manager, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: dataset-initializer, template: {spec: {template: {metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: 'true', kueue.x-k8s.io/workload: trainjob-loader-76ae1}, labels: {kueue.x-k8s.io/cluster-queue-name: a, kueue.x-k8s.io/local-queue-name: a, kueue.x-k8s.io/podset: dataset-initializer}}, spec: {nodeSelector: {example.com/cluster: lab, example.com/pool: h100}, schedulingGates: [{name: kueue.x-k8s.io/topology}]}}}}}, {name: node, template: {spec: {template: {metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: 'true', kueue.x-k8s.io/workload: trainjob-loader-76ae1}, labels: {kueue.x-k8s.io/cluster-queue-name: a, kueue.x-k8s.io/local-queue-name: a, kueue.x-k8s.io/podset: node}}, spec: {nodeSelector: {example.com/cluster: lab, example.com/pool: h100}, schedulingGates: [{name: kueue.x-k8s.io/topology}]}}}}}]}}}}], runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt0}, suspend: false, trainer: {numNodes: 3}}
status: {conditions: [{message: TrainJob is resumed, reason: Resumed, status: 'False', type: Suspended}]}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt0, namespace: a}
spec: {mlPolicy: {numNodes: 1, torch: {}}, template: {spec: {replicatedJobs: [{name: dataset-initializer, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: dataset-initializer}}, spec: {template: {metadata: {annotations: {example.com/finish: Running}}, spec: {containers: [{name: dataset-initializer, resources: {requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}, schedulerName: default-scheduler}}}}}, {dependsOn: [{name: dataset-initializer, status: Complete}], name: node, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}}}}}}]}}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt1, namespace: b}
spec: {mlPolicy: {numNodes: 1, torch: {}}, template: {spec: {replicatedJobs: [{name: node, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}}}}}}]}}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {labels: {kueue.x-k8s.io/queue-name: b}, name: like, namespace: b}
spec: {runtimeRef: {kind: TrainingRuntime, name: rt1}, trainer: {numNodes: 2}}
