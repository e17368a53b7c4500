# expect: warn
# effect: runs-otherwise
# mentions: label
# why: While the labelled nodes are busy the job waits beside two idle unlabelled ones, on which it starts at once with no level.
# lacks: topology-preferred-placement
apiVersion: v1
kind: Node
metadata:
  name: r0n0
  labels: {kubernetes.io/hostname: r0n0, example.com/pool: h100, example.com/rack: r0}
status:
  allocatable: {cpu: '32', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: r0n1
  labels: {kubernetes.io/hostname: r0n1, example.com/pool: h100, example.com/rack: r0}
status:
  allocatable: {cpu: '32', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: o0
  labels: {kubernetes.io/hostname: o0, example.com/pool: h100}
status:
  allocatable: {cpu: '32', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: v1
kind: Node
metadata:
  name: o1
  labels: {kubernetes.io/hostname: o1, example.com/pool: h100}
status:
  allocatable: {cpu: '32', memory: 256Gi, pods: '110', nvidia.com/gpu: '8'}
  conditions:
  - {type: Ready, status: 'True'}
---
apiVersion: kai.scheduler/v1alpha1
kind: Topology
metadata: {name: dc}
spec:
  levels:
  - {nodeLabel: example.com/rack}
  - {nodeLabel: kubernetes.io/hostname}
---
apiVersion: scheduling.run.ai/v2
kind: Queue
metadata: {name: org}
spec:
  resources:
    gpu: {quota: -1, limit: -1, overQuotaWeight: 1}
    cpu: {quota: -1, limit: -1, overQuotaWeight: 1}
    memory: {quota: -1, limit: -1, overQuotaWeight: 1}
---
apiVersion: scheduling.run.ai/v2
kind: Queue
metadata: {name: research}
spec:
  resources:
    gpu: {quota: -1, limit: -1, overQuotaWeight: 1}
    cpu: {quota: -1, limit: -1, overQuotaWeight: 1}
    memory: {quota: -1, limit: -1, overQuotaWeight: 1}
  parentQueue: org
---
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: teams}
spec:
  match:
    namespaces: [team-a]
  topology: {preferred: rack}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: rt, namespace: team-a}
spec:
  mlPolicy: {numNodes: 1}
  template:
    spec:
      replicatedJobs:
      - name: node
        template:
          metadata:
            labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
          spec:
            template:
              spec:
                restartPolicy: Never
                containers:
                - name: node
                  image: example.com/train:1
                  resources:
                    requests: {cpu: '1'}
                    limits: {nvidia.com/gpu: '8'}
                schedulerName: kai-scheduler
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: train
  labels: {kai.scheduler/queue: research}
spec:
  runtimeRef: {name: rt, kind: TrainingRuntime}
  trainer: {numNodes: 2}
