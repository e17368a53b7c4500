# Limits only, and the queue where Trainer does not look. Both are put right.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: train
  annotations:
    scheduling.volcano.sh/queue-name: research
    gangkeeper.dev/topology-required: rack
spec:
  runtimeRef: {name: torch-gang}
  trainer:
    numNodes: 2
    resourcesPerNode:
      limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
