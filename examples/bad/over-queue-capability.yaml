# The queue can never hold more than 24 GPUs.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: ablation
  annotations:
    scheduling.volcano.sh/queue-name: research
spec:
  runtimeRef: {name: torch-gang}
  trainer:
    numNodes: 4
    resourcesPerNode:
      limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
