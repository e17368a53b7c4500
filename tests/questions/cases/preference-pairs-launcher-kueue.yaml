# ask: why trainjob/one -n a
# truth: the preferred level ties the launcher to the GPU flavor, where notebooks hold the cpu; no job runs; without gangkeeper it started
# mentions: launcher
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
metadata: {labels: {example.com/block: b9, example.com/cluster: lab, example.com/pool: cpu, example.com/rack: r9, kubernetes.io/hostname: c0}, name: c0}
spec: {}
status: {allocatable: {cpu: '32', memory: 256Gi, pods: '110'}}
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
metadata: {name: notebook-1, namespace: nb}
spec: {containers: [{name: m, resources: {requests: {cpu: '3'}}}], nodeName: r0n0}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {name: notebook-2, namespace: nb}
spec: {containers: [{name: m, resources: {requests: {cpu: '3'}}}], nodeName: r0n1}
status: {phase: Running}
---
apiVersion: batch/v1
kind: Job
metadata: {name: one-node-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: one}]}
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
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: a}
spec: {flavorFungibility: {whenCanBorrow: MayStopSearch}, namespaceSelector: {}, preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}, queueingStrategy: BestEffortFIFO, resourceGroups: [{coveredResources: [cpu, memory, nvidia.com/gpu], flavors: [{name: cpu, resources: [{name: cpu, nominalQuota: 1k}, {name: memory, nominalQuota: 10Ti}, {name: nvidia.com/gpu, nominalQuota: '0'}]}, {name: h100, resources: [{name: cpu, nominalQuota: 1k}, {name: memory, nominalQuota: 10Ti}, {name: nvidia.com/gpu, nominalQuota: '16'}]}]}], stopPolicy: None}
status: {conditions: [{message: Can admit new workloads, reason: Ready, status: 'True', type: Active}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: a, namespace: a}
spec: {clusterQueue: a, stopPolicy: None}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: cpu}
spec: {nodeLabels: {example.com/cluster: lab, example.com/pool: cpu}, topologyName: lab}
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
metadata: {labels: {kueue.x-k8s.io/job-uid: c572a1d3-9344-4e60-9e2f-01ab4b9492e2}, name: trainjob-one-7ec0b, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: one}]}
spec: {active: true, podSets: [{count: 2, name: node}, {count: 1, name: launcher}], priority: 0, queueName: a}
status: {conditions: [{message: 'couldn''t assign flavors to pod set node: topology "lab" allows to fit only 1 out of 2 pod(s)', reason: Pending, status: 'False', type: QuotaReserved}, {message: Not all pods are ready or succeeded, reason: WaitForStart, status: 'False', type: PodsReady}]}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"58","memory":"3Gi","nvidia.com/gpu":"16"}', gangkeeper.dev/runtime: 'sha256:5383006e5d653f9f', gangkeeper.dev/topology: '{"scheduler":"kueue","required":null,"preferred":"rack","source":"policy"}'}, labels: {kueue.x-k8s.io/queue-name: a}, name: one, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimePatches: [{manager: gangkeeper.dev/defaults, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {metadata: {annotations: {kueue.x-k8s.io/podset-group-name: gangkeeper, kueue.x-k8s.io/podset-preferred-topology: example.com/rack}}}}}}, {name: launcher, template: {spec: {template: {metadata: {annotations: {kueue.x-k8s.io/podset-group-name: gangkeeper, kueue.x-k8s.io/podset-preferred-topology: example.com/rack}}}}}}]}}}}, {manager: kueue.x-k8s.io/manager, trainingRuntimeSpec: {template: {spec: {}}}}], runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt1}, suspend: true, trainer: {numNodes: 2}}
status: {conditions: [{message: TrainJob is suspended, reason: Suspended, status: 'True', type: Suspended}]}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt1, namespace: a}
spec: {mlPolicy: {mpi: {mpiImplementation: OpenMPI, numProcPerNode: 1, runLauncherAsNode: false, sshAuthMountPath: /home/mpiuser/.ssh}, numNodes: 1}, template: {spec: {replicatedJobs: [{name: node, replicas: 1, template: {spec: {template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '28', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}}}}}}, {dependsOn: [{name: node, status: Ready}], name: launcher, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, resources: {requests: {cpu: '2', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}}}}}}]}}}
