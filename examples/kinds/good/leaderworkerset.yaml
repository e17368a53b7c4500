# Each group of two pods is a gang, and the queue holds one of them.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: serve
  annotations:
    scheduling.volcano.sh/queue-name: research
spec:
  replicas: 1
  leaderWorkerTemplate:
    size: 2
    workerTemplate:
      spec:
        schedulerName: volcano
        containers:
        - name: main
          image: registry.example.com/train:1
          resources:
            limits: {nvidia.com/gpu: "8"}
          volumeMounts: [{name: shm, mountPath: /dev/shm}]
        volumes: [{name: shm, emptyDir: {medium: Memory}}]
