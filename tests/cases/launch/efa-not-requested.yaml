# expect: warn
# effect: runs-otherwise
# why: The job takes every GPU of two nodes and none of their EFA devices, so NCCL falls back to TCP between them.
# source: https://github.com/NVIDIA/aicr/issues/2275
# mentions: vpc.amazonaws.com/efa
apiVersion: v1
kind: Node
metadata:
  name: node-1
  labels: {kubernetes.io/hostname: node-1}
status:
  allocatable: {cpu: '96', memory: 1000Gi, pods: '110', nvidia.com/gpu: '8', vpc.amazonaws.com/efa: '32'}
---
apiVersion: v1
kind: Node
metadata:
  name: node-2
  labels: {kubernetes.io/hostname: node-2}
status:
  allocatable: {cpu: '96', memory: 1000Gi, pods: '110', nvidia.com/gpu: '8', vpc.amazonaws.com/efa: '32'}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: {name: torch}
spec:
  mlPolicy:
    numNodes: 1
    torch: {}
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
                containers:
                - name: node
                  image: registry.example.com/train:1
                  volumeMounts:
                  - {name: shm, mountPath: /dev/shm}
                volumes:
                - name: shm
                  emptyDir: {medium: Memory}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: train, namespace: team-a}
spec:
  runtimeRef: {name: torch}
  trainer:
    numNodes: 2
    resourcesPerNode:
      limits: {nvidia.com/gpu: '8'}
