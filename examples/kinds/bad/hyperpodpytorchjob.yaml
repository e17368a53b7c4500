# Kueue reads its queue from a label, so this job would start outside its quota.
apiVersion: sagemaker.amazonaws.com/v1
kind: HyperPodPyTorchJob
metadata:
  name: train
  annotations:
    kueue.x-k8s.io/queue-name: research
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
