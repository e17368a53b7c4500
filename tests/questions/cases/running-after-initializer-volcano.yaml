# ask: why trainjob/one -n a
# truth: running: the initializer succeeded and all 3 training pods have run for 20 s. `why` with no name lists it as waiting too
# cause: running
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
metadata: {annotations: {scheduling.k8s.io/group-name: one}, name: one-dataset-initializer-0-0-l2drb, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one-dataset-initializer-0}]}
spec: {containers: [{name: dataset-initializer, resources: {requests: {cpu: '1', memory: 1Gi}}}], nodeName: r0n0}
status: {phase: Succeeded}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: one}, name: one-node-0-0-fkkvc, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r1n1}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: one}, name: one-node-0-1-9kp59, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r1n0}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {scheduling.k8s.io/group-name: one}, name: one-node-0-2-tck9s, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: one-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n1}
status: {phase: Running}
---
apiVersion: batch/v1
kind: Job
metadata: {name: one-dataset-initializer-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: one}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: one-node-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: one}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: one, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: one}]}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: one, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: one}]}
spec: {minMember: 4, minResources: {cpu: '3', memory: 3Gi, nvidia.com/gpu: '24'}, networkTopology: {highestTierAllowed: 1, mode: soft}, queue: a}
status: {conditions: [{message: '3/1 tasks in gang unschedulable: pod group is not ready, 1 Succeeded, 4 minAvailable', reason: NotEnoughResources, status: 'True', type: Unschedulable}, {reason: tasks in gang are ready to be scheduled, status: 'True', type: Scheduled}], phase: Running}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: a}
spec: {parent: root, reclaimable: true, weight: 1}
status: {allocated: {cpu: '3', memory: 3Gi, nvidia.com/gpu: '24', pods: '3'}, state: Open}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: root}
spec: {guarantee: {}, reclaimable: false, weight: 1}
status: {allocated: {cpu: '3', memory: 3Gi, nvidia.com/gpu: '24', pods: '3'}, state: Open}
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
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {annotations: {gangkeeper.dev/min-member: '4', gangkeeper.dev/min-resources: '{"cpu":"3","memory":"3Gi","nvidia.com/gpu":"24"}', gangkeeper.dev/runtime: 'sha256:1f53969c7c56d12e', gangkeeper.dev/topology: '{"scheduler":"volcano","required":null,"preferred":"rack","source":"default","mode":"soft","highestTierAllowed":1}'}, name: one, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt0}, suspend: false, trainer: {numNodes: 3}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt0, namespace: a}
spec: {mlPolicy: {numNodes: 1, torch: {}}, podGroupPolicy: {volcano: {}}, template: {metadata: {annotations: {scheduling.volcano.sh/queue-name: a}}, spec: {replicatedJobs: [{name: dataset-initializer, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: dataset-initializer}}, spec: {template: {metadata: {annotations: {example.com/finish: Succeeded}}, spec: {containers: [{name: dataset-initializer, resources: {requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}, schedulerName: default-scheduler}}}}}, {dependsOn: [{name: dataset-initializer, status: Complete}], name: node, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}, schedulerName: volcano}}}}}]}}}
