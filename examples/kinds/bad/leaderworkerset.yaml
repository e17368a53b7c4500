# The worker is created once the leader is scheduled, and KAI waits for both.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: serve
  annotations:
    leaderworkerset.sigs.k8s.io/exclusive-topology: example.com/rack
spec:
  replicas: 1
  leaderWorkerTemplate:
    size: 2
    workerTemplate:
      spec:
        schedulerName: kai-scheduler
        containers:
        - name: main
          image: registry.example.com/train:1
          resources:
            limits: {nvidia.com/gpu: "8"}
          volumeMounts: [{name: shm, mountPath: /dev/shm}]
        volumes: [{name: shm, emptyDir: {medium: Memory}}]
