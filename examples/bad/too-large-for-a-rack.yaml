# A rack holds two of these pods. A warning, and an error under fixedCapacity.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: sweep
  annotations:
    gangkeeper.dev/topology-required: rack
spec:
  runtimeRef: {name: torch-gang}
  trainer:
    numNodes: 3
    resourcesPerNode:
      limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
