# expect: warn
# effect: hangs
# why: torchrun starts 4 processes in each pod, and the pod has 1 GPU.
# source: https://github.com/awslabs/ai-on-eks/blob/41a979e/infra/bionemo/examples/esm1nv/esm1nv_pretrain-job.yaml
# mentions: nprocPerNode
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: train, namespace: team-a}
spec:
  elasticPolicy: {rdzvBackend: c10d, minReplicas: 6, maxReplicas: 6}
  nprocPerNode: '4'
  pytorchReplicaSpecs:
    Worker:
      replicas: 6
      template:
        spec:
          containers:
          - name: pytorch
            image: registry.example.com/train:1
            command: [torchrun, train.py]
            resources:
              limits: {nvidia.com/gpu: '1'}
            volumeMounts:
            - {name: shm, mountPath: /dev/shm}
          volumes:
          - name: shm
            emptyDir: {medium: Memory}
