# Without gangkeeper this is accepted, and lands in the wrong queue.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: finetune
  annotations:
    scheduling.volcano.sh/queue-name: reserch
spec:
  runtimeRef: {name: torch-gang}
  trainer:
    numNodes: 2
    resourcesPerNode:
      limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
