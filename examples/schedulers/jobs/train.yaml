# For Volcano, coscheduling, KAI and YuniKorn. The cluster's runtime decides which.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: train
  namespace: team-a
  annotations:
    gangkeeper.dev/topology-required: rack
spec:
  runtimeRef: {name: torch}
  trainer:
    numNodes: 2
    resourcesPerNode:
      limits: {nvidia.com/gpu: "8"}
