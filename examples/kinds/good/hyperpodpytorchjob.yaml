# Two pods, each of which takes a node's 8 GPUs.
apiVersion: sagemaker.amazonaws.com/v1
kind: HyperPodPyTorchJob
metadata:
  name: train
spec:
  nprocPerNode: "8"
  replicaSpecs:
  - name: pods
    replicas: 2
    template:
      spec:
        containers:
        - name: pytorch
          image: registry.example.com/train:1
          resources:
            limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
