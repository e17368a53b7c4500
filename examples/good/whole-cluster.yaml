# Needs both racks and asks for no topology, so it gets a soft one that cannot strand it.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: pretrain
spec:
  runtimeRef: {name: torch-gang}
  trainer:
    numNodes: 4
    resourcesPerNode:
      limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
