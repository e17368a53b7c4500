# ask: why trainjob/mine -n a
# truth: only "fixed" counts against the non-preemptible quota; ending "spot", which is listed first, did nothing
# cause: quota
# holder: fixed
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
kind: Pod
metadata: {annotations: {pod-group-name: pg-fixed-1ca182d7-cc85-403a-bce6-67f3de831d7d}, name: fixed-node-0-0-vcr7l, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: fixed-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r1n0}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {pod-group-name: pg-mine-589a15b4-eedf-4342-b43e-a6309a39076a}, name: mine-node-0-0-hxg6j, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: mine-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'NonPreemptibleOverQuota: Non-preemptible workload is over quota. Workload requested 16 GPUs, but a quota is 16 GPUs, while 8 GPUs are already allocated for non-preemptible pods. Use a preemptible workload to go over quota..', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {pod-group-name: pg-mine-589a15b4-eedf-4342-b43e-a6309a39076a}, name: mine-node-0-1-77fkk, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: mine-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}]}
status: {conditions: [{message: 'NonPreemptibleOverQuota: Non-preemptible workload is over quota. Workload requested 16 GPUs, but a quota is 16 GPUs, while 8 GPUs are already allocated for non-preemptible pods. Use a preemptible workload to go over quota..', reason: Unschedulable, status: 'False', type: PodScheduled}], phase: Pending}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {pod-group-name: pg-spot-df0d7231-5d26-4afb-8132-6dc81d5be116}, name: spot-node-0-0-r595d, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: spot-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n2}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {pod-group-name: pg-spot-df0d7231-5d26-4afb-8132-6dc81d5be116}, name: spot-node-0-1-jxvjw, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: spot-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n0}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {annotations: {pod-group-name: pg-spot-df0d7231-5d26-4afb-8132-6dc81d5be116}, name: spot-node-0-2-kwqnk, namespace: a, ownerReferences: [{apiVersion: batch/v1, controller: true, kind: Job, name: spot-node-0}]}
spec: {containers: [{name: node, ports: [{containerPort: 29500, protocol: TCP}], resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi, nvidia.com/gpu: '8'}}}], nodeName: r0n1}
status: {phase: Running}
---
apiVersion: batch/v1
kind: Job
metadata: {name: fixed-node-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: fixed}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: mine-node-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: mine}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: spot-node-0, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, controller: true, kind: JobSet, name: spot}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: fixed, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: fixed}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: mine, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: mine}]}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: spot, namespace: a, ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: spot}]}
---
apiVersion: kai.scheduler/v1alpha1
kind: Topology
metadata: {name: lab}
spec: {levels: [{nodeLabel: example.com/block}, {nodeLabel: example.com/rack}, {nodeLabel: kubernetes.io/hostname}]}
---
apiVersion: scheduling.run.ai/v2alpha2
kind: PodGroup
metadata: {annotations: {gangkeeper.dev/min-member: '1', gangkeeper.dev/min-resources: '{"cpu":"1","memory":"1Gi","nvidia.com/gpu":"8"}', gangkeeper.dev/runtime: 'sha256:fff23d92e3c0df00', kai.scheduler/last-start-timestamp: '2027-01-02T07:50:35Z', kai.scheduler/top-owner-metadata: 'name: fixed

        uid: 1ca182d7-cc85-403a-bce6-67f3de831d7d

        group: jobset.x-k8s.io

        version: v1alpha2

        kind: JobSet

        '}, labels: {kai.scheduler/preemptibility: non-preemptible, kai.scheduler/queue: a}, name: pg-fixed-1ca182d7-cc85-403a-bce6-67f3de831d7d, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: fixed}]}
spec: {minSubGroup: 1, preemptibility: non-preemptible, priorityClassName: train, queue: a, subGroups: [{minSubGroup: 1, name: node}, {minMember: 1, name: node-replica-0, parent: node}], topologyConstraint: {}}
---
apiVersion: scheduling.run.ai/v2alpha2
kind: PodGroup
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"2","memory":"2Gi","nvidia.com/gpu":"16"}', gangkeeper.dev/runtime: 'sha256:fff23d92e3c0df00', kai.scheduler/top-owner-metadata: 'name: mine

        uid: 589a15b4-eedf-4342-b43e-a6309a39076a

        group: jobset.x-k8s.io

        version: v1alpha2

        kind: JobSet

        '}, labels: {kai.scheduler/preemptibility: non-preemptible, kai.scheduler/queue: a}, name: pg-mine-589a15b4-eedf-4342-b43e-a6309a39076a, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: mine}]}
spec: {minSubGroup: 1, preemptibility: non-preemptible, priorityClassName: train, queue: a, subGroups: [{minSubGroup: 1, name: node}, {minMember: 2, name: node-replica-0, parent: node}], topologyConstraint: {}}
status: {schedulingConditions: [{message: 'NonPreemptibleOverQuota: Non-preemptible workload is over quota. Workload requested 16 GPUs, but a quota is 16 GPUs, while 8 GPUs are already allocated for non-preemptible pods. Use a preemptible workload to go over quota..', nodePool: default, reason: Unschedulable, reasons: [{details: {queueDetails: {name: a, podGroupRequestedNonPreemptibleResources: {cpu: '2', memory: '2147483648', nvidia.com/gpu: '16'}, podGroupRequestedResources: {cpu: '2', memory: '2147483648', nvidia.com/gpu: '16'}, queueAllocatedNonPreemptibleResources: {cpu: '1', memory: '1073741824', nvidia.com/gpu: '8'}, queueAllocatedResources: {cpu: '4', memory: '4294967296', nvidia.com/gpu: '32'}, queueDeservedResources: {cpu: -1m, memory: '-1', nvidia.com/gpu: '16'}, queueRequestedResources: {cpu: '6', memory: '6442450944', nvidia.com/gpu: '48'}, queueResourceLimits: {cpu: -1m, memory: '-1', nvidia.com/gpu: '0'}}}, message: 'Non-preemptible workload is over quota. Workload requested 16 GPUs, but a quota is 16 GPUs, while 8 GPUs are already allocated for non-preemptible pods. Use a preemptible workload to go over quota.', reason: NonPreemptibleOverQuota}], status: 'True', type: UnschedulableOnNodePool}]}
---
apiVersion: scheduling.run.ai/v2alpha2
kind: PodGroup
metadata: {annotations: {gangkeeper.dev/min-member: '3', gangkeeper.dev/min-resources: '{"cpu":"3","memory":"3Gi","nvidia.com/gpu":"24"}', gangkeeper.dev/runtime: 'sha256:fff23d92e3c0df00', kai.scheduler/last-start-timestamp: '2027-01-02T07:50:33Z', kai.scheduler/top-owner-metadata: 'name: spot

        uid: df0d7231-5d26-4afb-8132-6dc81d5be116

        group: jobset.x-k8s.io

        version: v1alpha2

        kind: JobSet

        '}, labels: {kai.scheduler/queue: a}, name: pg-spot-df0d7231-5d26-4afb-8132-6dc81d5be116, namespace: a, ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: spot}]}
spec: {minSubGroup: 1, priorityClassName: train, queue: a, subGroups: [{minSubGroup: 1, name: node}, {minMember: 3, name: node-replica-0, parent: node}], topologyConstraint: {}}
---
apiVersion: scheduling.run.ai/v2
kind: Queue
metadata: {name: a}
spec: {parentQueue: org, resources: {cpu: {limit: -1, overQuotaWeight: 1, quota: -1}, gpu: {limit: -1, overQuotaWeight: 1, quota: 16}, memory: {limit: -1, overQuotaWeight: 1, quota: -1}}}
---
apiVersion: scheduling.run.ai/v2
kind: Queue
metadata: {name: org}
spec: {resources: {cpu: {limit: -1, overQuotaWeight: 1, quota: -1}, gpu: {limit: -1, overQuotaWeight: 1, quota: -1}, memory: {limit: -1, overQuotaWeight: 1, quota: -1}}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {annotations: {gangkeeper.dev/min-member: '1', gangkeeper.dev/min-resources: '{"cpu":"1","memory":"1Gi","nvidia.com/gpu":"8"}', gangkeeper.dev/runtime: 'sha256:fff23d92e3c0df00'}, labels: {kai.scheduler/preemptibility: non-preemptible, kai.scheduler/queue: a}, name: fixed, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt0}, suspend: false, trainer: {numNodes: 1}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {annotations: {gangkeeper.dev/min-member: '2', gangkeeper.dev/min-resources: '{"cpu":"2","memory":"2Gi","nvidia.com/gpu":"16"}', gangkeeper.dev/runtime: 'sha256:fff23d92e3c0df00'}, labels: {kai.scheduler/preemptibility: non-preemptible, kai.scheduler/queue: a}, name: mine, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt0}, suspend: false, trainer: {numNodes: 2}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {annotations: {gangkeeper.dev/min-member: '3', gangkeeper.dev/min-resources: '{"cpu":"3","memory":"3Gi","nvidia.com/gpu":"24"}', gangkeeper.dev/runtime: 'sha256:fff23d92e3c0df00'}, labels: {kai.scheduler/queue: a}, name: spot, namespace: a}
spec: {managedBy: trainer.kubeflow.org/trainjob-controller, runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: rt0}, suspend: false, trainer: {numNodes: 3}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt0, namespace: a}
spec: {mlPolicy: {numNodes: 1, torch: {}}, template: {spec: {replicatedJobs: [{name: node, replicas: 1, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: {spec: {containers: [{name: node, resources: {limits: {nvidia.com/gpu: '8'}, requests: {cpu: '1', memory: 1Gi}}}], nodeSelector: {example.com/cluster: lab}, schedulerName: kai-scheduler}}}}}]}}}
