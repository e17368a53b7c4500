# ask: why trainjob/mine -n a
# truth: 2 of its 3 pods run, and 14 GPUs are free; the third started when one notebook ended
# lacks: room for 0 of its 3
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
metadata: {annotations: {kueue.x-k8s.io/workload: trainjob-mine-94707}, name: mine-node-0-0-gfzcm, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: mine-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r1n0}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: trainjob-mine-94707}, name: mine-node-0-1-jjfj2, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: mine-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r1n1}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {kueue.x-k8s.io/workload: trainjob-mine-94707}, name: mine-node-0-2-xq8gv, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: mine-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: '0/18 nodes are available: 14 node(s) didn''t match Pod''s node affinity/selector, 4 Insufficient nvidia.com/gpu. no new claims to deallocate, preemption: 0/18 nodes are available: 14 Preemption is not helpful for scheduling, 4 No preemption victims found for incoming pod.', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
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
spec: {containers: [{name: m, resources: {limits: {nvidia.com/gpu: '1'}, requests: {cpu: '1', nvidia.com/gpu: '1'}}}], nodeName: r0n1}
status: {phase: Running}
---
apiVersion: batch/v1
kind: Job
metadata: {name: mine-node-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: mine}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: mine, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: mine}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: a}
spec: {flavorFungibility: {whenCanBorrow: MayStopSearch}, namespaceSelector: {}, preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}, queueingStrategy: BestEffortFIFO, resourceGroups: [{coveredResources: [cpu, memory, nvidia.com/gpu], flavors: [{name: h100, resources: [{name: cpu, nominalQuota: 1k}, {name: memory, nominalQuota: 10Ti}, {name: nvidia.com/gpu, nominalQuota: '32'}]}]}], stopPolicy: None}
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
metadata: {labels: {kueue.x-k8s.io/job-uid: fb6b8231-8165-44ae-b318-acd2acea3098}, name: trainjob-mine-94707, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: mine}]}
spec: {active: true, podSets: [{count: 3, name: node}], priority: 0, queueName: a}
status: {admission: {clusterQueue: a, podSetAssignments: [{count: 3, flavors: {cpu: h100, memory: h100, nvidia.com/gpu: h100}, name: node, resourceUsage: {cpu: '3', memory: 3Gi, nvidia.com/gpu: '24'}}]}, conditions: [{message: Quota reserved in ClusterQueue a, reason: QuotaReserved, status: 'True', type: QuotaReserved}, {message: The workload is admitted, reason: Admitted, status: 'True', type: Admitted}, {message: Not all pods are ready or succeeded, reason: WaitForStart, status: 'False', type: PodsReady}]}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {annotations: {gangkeeper.dev/min-member: '3', gangkeeper.dev/min-resources: '{"cpu":"3","memory":"3Gi","nvidia.com/gpu":"24"}', gangkeeper.dev/runtime: 'sha256:cb89ccc43a307d9d'}, labels: {kueue.x-k8s.io/queue-name: a}, name: mine, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimePatches: [{manager: kueue.x-k8s.io/manager, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {metadata: {annotations: {kueue.x-k8s.io/workload: trainjob-mine-94707}, labels: {kueue.x-k8s.io/cluster-queue-name: a, kueue.x-k8s.io/local-queue-name: a, kueue.x-k8s.io/podset: node}}, spec: {nodeSelector: {example.com/cluster: lab, example.com/pool: h100}}}}}}]}}}}], runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt0}, suspend: false, trainer: {numNodes: 3}}
status: {conditions: [{message: TrainJob is resumed, reason: Resumed, status: 'False', type: Suspended}]}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt0, namespace: a}
spec: {mlPolicy: {numNodes: 1, torch: {}}, template: {spec: {replicatedJobs: [{name: node, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}}}}}}]}}}
