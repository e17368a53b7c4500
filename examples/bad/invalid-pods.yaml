# Two faults that would otherwise show only when the pods are created.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: evaluate
spec:
  runtimeRef: {name: torch-gang}
  trainer:
    numNodes: 2
    resourcesPerNode:
      requests: {memory: 500m, nvidia.com/gpu: "4"}
      limits: {nvidia.com/gpu: "8"}
