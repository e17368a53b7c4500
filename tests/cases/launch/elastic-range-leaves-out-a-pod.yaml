# expect: warn
# effect: hangs
# why: With an elasticPolicy and no range, the rendezvous is sized by the 3 workers alone, so one of the 4 pods holds its GPU and never trains.
# source: https://github.com/kubeflow/trainer/issues/2277
# mentions: elasticPolicy
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: train, namespace: team-a}
spec:
  elasticPolicy: {rdzvBackend: c10d}
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          containers:
          - name: pytorch
            image: registry.example.com/train:1
            command: [torchrun, train.py]
            resources:
              limits: {nvidia.com/gpu: '1'}
    Worker:
      replicas: 3
      template:
        spec:
          containers:
          - name: pytorch
            image: registry.example.com/train:1
            command: [torchrun, train.py]
            resources:
              limits: {nvidia.com/gpu: '1'}
