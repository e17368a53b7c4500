# expect: warn
# effect: hangs
# why: vLLM is told to use 16 GPUs and the group has 8, so it waits for a placement group that never forms.
# source: https://github.com/kserve/kserve/issues/4946
# mentions: 16, 8
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: serve, namespace: team-a}
spec:
  replicas: 1
  leaderWorkerTemplate:
    size: 2
    leaderTemplate:
      spec:
        containers:
        - name: main
          image: registry.example.com/train:1
          command: [sh, -c, ray start --head --port=6379 && vllm serve /models/m --tensor-parallel-size 8 --pipeline-parallel-size
              2 --distributed-executor-backend ray]
          resources:
            limits: {nvidia.com/gpu: '4'}
          volumeMounts:
          - {name: shm, mountPath: /dev/shm}
        volumes:
        - name: shm
          emptyDir: {medium: Memory}
    workerTemplate:
      spec:
        containers:
        - name: main
          image: registry.example.com/train:1
          command: [sh, -c, 'ray start --address=$(LWS_LEADER_ADDRESS):6379 --block']
          resources:
            limits: {nvidia.com/gpu: '4'}
          volumeMounts:
          - {name: shm, mountPath: /dev/shm}
        volumes:
        - name: shm
          emptyDir: {medium: Memory}
