# ask: why trainjob/three -n a
# truth: the ClusterQueue is on HoldAndDrain; it started 2 s after the hold was lifted. The event is noise that Trainer also writes without gangkeeper
# cause: held
apiVersion: v1
kind: ConfigMapList
items: []
---
apiVersion: v1
kind: Event
metadata: {name: three.18f6e413a7ae2f7b, namespace: a}
involvedObject: {apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, name: three, namespace: a}
message: 'TrainJob resources reconciliation failed: JobSet.jobset.x-k8s.io "three" is invalid: [spec.replicatedJobs[0].template.spec.template.metadata: Invalid value: "null": spec.replicatedJobs[0].template.spec.template.metadata in body must be of type object: "null", <nil>: Invalid value: null: some validation rules were not checked because the object was invalid; correct the existing errors to complete validation]'
reason: TrainJobResourcesCreationFailed
type: Warning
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
kind: PodList
items: []
---
apiVersion: batch/v1
kind: Job
metadata: {name: three-node-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: three}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: three, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: three}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: a}
spec: {flavorFungibility: {whenCanBorrow: MayStopSearch}, namespaceSelector: {}, preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}, queueingStrategy: BestEffortFIFO, resourceGroups: [{coveredResources: [cpu, memory, nvidia.com/gpu], flavors: [{name: h100, resources: [{name: cpu, nominalQuota: 1k}, {name: memory, nominalQuota: 10Ti}, {name: nvidia.com/gpu, nominalQuota: '16'}]}]}], stopPolicy: HoldAndDrain}
status: {conditions: [{message: 'Can''t admit new workloads: is stopped.', reason: Stopped, status: 'False', type: Active}]}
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
kind: Topology
metadata: {name: lab}
spec: {levels: [{nodeLabel: example.com/block}, {nodeLabel: example.com/rack}, {nodeLabel: kubernetes.io/hostname}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {labels: {kueue.x-k8s.io/job-uid: 57e62f09-53d2-4deb-8cde-cba84a3eb696}, name: trainjob-three-9e138, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: three}]}
spec: {active: true, podSets: [{count: 2, name: node}], priority: 0, queueName: a}
status: {conditions: [{message: ClusterQueue a is inactive, reason: Inadmissible, status: 'False', type: QuotaReserved}, {message: The ClusterQueue is stopped, reason: ClusterQueueStopped, status: 'True', type: Evicted}, {message: The workload has no reservation, reason: NoReservation, status: 'False', type: Admitted}, {message: The ClusterQueue is stopped, reason: ClusterQueueStopped, status: 'False', type: Requeued}, {message: Not all pods are ready or succeeded, reason: WaitForStart, status: 'False', type: PodsReady}]}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"2","memory":"2Gi","nvidia.com/gpu":"16"}', gangkeeper.dev/runtime: 'sha256:cb89ccc43a307d9d'}, labels: {kueue.x-k8s.io/queue-name: a}, name: three, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimePatches: [{manager: kueue.x-k8s.io/manager, trainingRuntimeSpec: {template: {spec: {}}}}], runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt0}, suspend: true, trainer: {numNodes: 2}}
status: {conditions: [{message: TrainJob is suspended, reason: Suspended, status: 'True', type: Suspended}]}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt0, namespace: a}
spec: {mlPolicy: {numNodes: 1, torch: {}}, template: {spec: {replicatedJobs: [{name: node, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}}}}}}]}}}
