# ask: why trainjob/two -n a
# truth: the preferred level from the policy rules out the idle flavor "ondemand", which has 16 unused; with topology-preferred: none it started in 1 s
# mentions: ondemand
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
kind: Node
metadata: {labels: {example.com/cluster: lab, example.com/pool: ondemand, kubernetes.io/hostname: o0}, name: o0}
spec: {}
status: {allocatable: {cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {labels: {example.com/cluster: lab, example.com/pool: ondemand, kubernetes.io/hostname: o1}, name: o1}
spec: {}
status: {allocatable: {cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110'}}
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
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: trainjob-one-2bc9a}, name: one-node-0-0-k589g, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n0}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: trainjob-one-2bc9a}, name: one-node-0-1-wlh2k, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n1}
status: {phase: Running}
---
apiVersion: batch/v1
kind: Job
metadata: {name: one-node-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: one}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: two-node-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: two}]}
---
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: p}
spec: {match: {namespaces: [a]}, topology: {preferred: rack}}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: one, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: one}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: two, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: two}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: a}
spec: {flavorFungibility: {whenCanBorrow: MayStopSearch}, namespaceSelector: {}, preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}, queueingStrategy: BestEffortFIFO, resourceGroups: [{coveredResources: [cpu, memory, nvidia.com/gpu], flavors: [{name: h100, resources: [{name: cpu, nominalQuota: 1k}, {name: memory, nominalQuota: 10Ti}, {name: nvidia.com/gpu, nominalQuota: '16'}]}, {name: ondemand, resources: [{name: cpu, nominalQuota: 1k}, {name: memory, nominalQuota: 10Ti}, {name: nvidia.com/gpu, nominalQuota: '16'}]}]}], stopPolicy: None}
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
spec: {nodeLabels: {example.com/cluster: lab, example.com/pool: h100}, topologyName: lab}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: ondemand}
spec: {nodeLabels: {example.com/cluster: lab, example.com/pool: ondemand}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: lab}
spec: {levels: [{nodeLabel: example.com/block}, {nodeLabel: example.com/rack}, {nodeLabel: kubernetes.io/hostname}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {labels: {kueue.x-k8s.io/job-uid: 758827eb-4a92-4f7b-a65e-59455f049c8f}, name: trainjob-one-2bc9a, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: one}]}
spec: {active: true, podSets: [{count: 2, name: node}], priority: 0, queueName: a}
status: {admission: {clusterQueue: a, podSetAssignments: [{count: 2, flavors: {cpu: h100, memory: h100, nvidia.com/gpu: h100}, name: node, resourceUsage: {cpu: '2', memory: 2Gi, nvidia.com/gpu: '16'}, topologyAssignment: {levels: [kubernetes.io/hostname], slices: [{domainCount: 2, podCounts: {universal: 1}, valuesPerLevel: [{individual: {prefix: r0n, roots: ['0', '1']}}]}]}}]}, conditions: [{message: Quota reserved in ClusterQueue a, reason: QuotaReserved, status: 'True', type: QuotaReserved}, {message: The workload is admitted, reason: Admitted, status: 'True', type: Admitted}, {message: All pods reached readiness and the workload is running, reason: Started, status: 'True', type: PodsReady}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {labels: {kueue.x-k8s.io/job-uid: 29e62592-04de-45cf-85f6-5da228578f2f}, name: trainjob-two-87e0a, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: two}]}
spec: {active: true, podSets: [{count: 2, name: node}], priority: 0, queueName: a}
status: {conditions: [{message: 'couldn''t assign flavors to pod set node: Flavor "ondemand" does not support TopologyAwareScheduling, insufficient unused quota for nvidia.com/gpu in flavor h100, 16 more needed', reason: Pending, status: 'False', type: QuotaReserved}, {message: Not all pods are ready or succeeded, reason: WaitForStart, status: 'False', type: PodsReady}]}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"2","memory":"2Gi","nvidia.com/gpu":"16"}', gangkeeper.dev/runtime: 'sha256:cb89ccc43a307d9d', gangkeeper.dev/topology: '{"scheduler":"kueue","required":null,"preferred":"rack","source":"policy"}'}, labels: {kueue.x-k8s.io/queue-name: a}, name: one, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimePatches: [{manager: gangkeeper.dev/defaults, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {metadata: {annotations: {kueue.x-k8s.io/podset-preferred-topology: example.com/rack}}}}}}]}}}}, {manager: kueue.x-k8s.io/manager, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {metadata: {annotations: {kueue.x-k8s.io/workload: trainjob-one-2bc9a}, labels: {kueue.x-k8s.io/cluster-queue-name: a, kueue.x-k8s.io/local-queue-name: a, kueue.x-k8s.io/podset: node}}, spec: {nodeSelector: {example.com/cluster: lab, example.com/pool: h100}, schedulingGates: [{name: kueue.x-k8s.io/topology}]}}}}}]}}}}], runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt0}, suspend: false, trainer: {numNodes: 2}}
status: {conditions: [{message: TrainJob is resumed, reason: Resumed, status: 'False', type: Suspended}]}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"2","memory":"2Gi","nvidia.com/gpu":"16"}', gangkeeper.dev/runtime: 'sha256:cb89ccc43a307d9d', gangkeeper.dev/topology: '{"scheduler":"kueue","required":null,"preferred":"rack","source":"policy"}'}, labels: {kueue.x-k8s.io/queue-name: a}, name: two, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimePatches: [{manager: gangkeeper.dev/defaults, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {metadata: {annotations: {kueue.x-k8s.io/podset-preferred-topology: example.com/rack}}}}}}]}}}}, {manager: kueue.x-k8s.io/manager, trainingRuntimeSpec: {template: {spec: {}}}}], runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt0}, suspend: true, trainer: {numNodes: 2}}
status: {conditions: [{message: TrainJob is suspended, reason: Suspended, status: 'True', type: Suspended}]}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt0, namespace: a}
spec: {mlPolicy: {numNodes: 1, torch: {}}, template: {spec: {replicatedJobs: [{name: node, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}}}}}}]}}}
