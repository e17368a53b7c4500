# The same job with the label that hands it to Kueue.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: train
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: research
  annotations:
    gangkeeper.dev/topology-required: rack
spec:
  runtimeRef: {name: torch}
  trainer:
    numNodes: 2
    resourcesPerNode:
      limits: {nvidia.com/gpu: "8"}
