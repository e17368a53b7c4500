# ask: why jobset/one -n a
# truth: fragmented is right, but no pod in the way is named (two notebooks are)
# cause: fragmented
# mentions: notebook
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
kind: Node
metadata: {labels: {example.com/block: b1, example.com/cluster: lab, example.com/pool: h100, example.com/rack: r2, kubernetes.io/hostname: r2n0}, name: r2n0}
spec: {}
status: {allocatable: {cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {labels: {example.com/block: b1, example.com/cluster: lab, example.com/pool: h100, example.com/rack: r2, kubernetes.io/hostname: r2n1}, name: r2n1}
spec: {}
status: {allocatable: {cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {labels: {example.com/block: b1, example.com/cluster: lab, example.com/pool: h100, example.com/rack: r3, kubernetes.io/hostname: r3n0}, name: r3n0}
spec: {}
status: {allocatable: {cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {labels: {example.com/block: b1, example.com/cluster: lab, example.com/pool: h100, example.com/rack: r3, kubernetes.io/hostname: r3n1}, name: r3n1}
spec: {}
status: {allocatable: {cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110'}}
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
spec: {containers: [{name: m, resources: {limits: {nvidia.com/gpu: '1'}, requests: {cpu: '1', nvidia.com/gpu: '1'}}}], nodeName: r1n0}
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
apiVersion: batch/v1
kind: Job
metadata: {name: one-w-2, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: one}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {annotations: {gangkeeper.dev/min-member: '6', gangkeeper.dev/min-resources: '{"cpu":"6","memory":"6Gi","nvidia.com/gpu":"48"}', gangkeeper.dev/topology: '{"scheduler":"kueue","required":null,"preferred":null,"source":"runtime"}'}, labels: {kueue.x-k8s.io/queue-name: a}, name: one, namespace: a}
spec: {replicatedJobs: [{name: w, replicas: 3, template: {spec: {completionMode: Indexed, completions: 2, parallelism: 2, template: {metadata: {annotations: {kueue.x-k8s.io/podset-slice-required-topology: example.com/rack, kueue.x-k8s.io/podset-slice-size: '2'}}, spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}}}}}}], startupPolicy: {startupPolicyOrder: AnyOrder}, suspend: true}
status: {conditions: [{message: jobset is suspended, reason: SuspendedJobs, status: 'True', type: Suspended}]}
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
spec: {nodeLabels: {example.com/cluster: lab, example.com/pool: h100}, topologyName: lab}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: lab}
spec: {levels: [{nodeLabel: example.com/block}, {nodeLabel: example.com/rack}, {nodeLabel: kubernetes.io/hostname}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {labels: {kueue.x-k8s.io/job-uid: 662295a1-2e5d-4622-b5ac-9991e7831258}, name: jobset-one-93e7d, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: one}]}
spec: {active: true, podSets: [{count: 6, name: w}], priority: 0, queueName: a}
status: {conditions: [{message: 'couldn''t assign flavors to pod set w: topology "lab" allows to fit only 2 out of 3 slice(s). Total nodes: 8; excluded: resource "nvidia.com/gpu": 2', reason: Pending, status: 'False', type: QuotaReserved}, {message: Not all pods are ready or succeeded, reason: WaitForStart, status: 'False', type: PodsReady}]}
