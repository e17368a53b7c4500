# expect: warn
# effect: hangs
# why: The namespace injects Istio's proxy and the pods do not opt out, which Kubeflow documents as stopping a PyTorchJob.
# source: https://github.com/kubeflow/trainer/issues/1636
# mentions: sidecar.istio.io/inject
apiVersion: v1
kind: Namespace
metadata:
  name: team-a
  labels: {istio-injection: enabled}
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: train, namespace: team-a}
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          containers:
          - name: pytorch
            image: registry.example.com/train:1
            resources:
              limits: {nvidia.com/gpu: '1'}
    Worker:
      replicas: 3
      template:
        spec:
          containers:
          - name: pytorch
            image: registry.example.com/train:1
            resources:
              limits: {nvidia.com/gpu: '1'}
