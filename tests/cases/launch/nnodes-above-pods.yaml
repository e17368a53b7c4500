# expect: warn
# effect: hangs
# why: The command's --nnodes=5 overrides the operator's range, so the job's 4 pods hold their GPUs and wait for a fifth.
# source: https://github.com/aws-samples/awsome-distributed-training/blob/7217859f/1.architectures/7.sagemaker-hyperpod-eks/task-governance/3-imagenet-gpu-team-b-higher-prio.yaml
# mentions: nnodes
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: any}
spec: {}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: shared}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: any
      resources:
      - {name: nvidia.com/gpu, nominalQuota: '8'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: research, namespace: team-a}
spec: {clusterQueue: shared}
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: train
  namespace: team-a
  labels: {kueue.x-k8s.io/queue-name: research}
spec:
  elasticPolicy: {rdzvBackend: c10d, minReplicas: 1, maxReplicas: 8}
  pytorchReplicaSpecs:
    Worker:
      replicas: 4
      template:
        spec:
          containers:
          - name: pytorch
            image: registry.example.com/train:1
            command: [sh, -c, ./prepare.sh; torchrun --nproc_per_node=1 --nnodes=5 train.py]
            resources:
              limits: {nvidia.com/gpu: '1'}
