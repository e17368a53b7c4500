# expect: warn
# effect: runs-otherwise
# why: Eight GPU processes in each pod share the container's default 64 MiB of /dev/shm, which NCCL can fill at its first collective.
# source: https://github.com/AI-Hypercomputer/xpk/pull/965
# mentions: /dev/shm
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
      - {name: nvidia.com/gpu, nominalQuota: '32'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: research, namespace: team-a}
spec: {clusterQueue: shared}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: train
  namespace: team-a
  labels: {kueue.x-k8s.io/queue-name: research}
spec:
  replicatedJobs:
  - name: workers
    replicas: 1
    template:
      spec:
        parallelism: 2
        completions: 2
        template:
          spec:
            containers:
            - name: main
              image: registry.example.com/train:1
              command: [torchrun, --nnodes=2, --nproc-per-node=8, --rdzv-backend=c10d, '--rdzv-endpoint=train-workers-0-0.train:29500',
                train.py]
              resources:
                limits: {nvidia.com/gpu: '8'}
