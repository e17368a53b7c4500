# The minimum makes this Job a gang on Volcano, and gangkeeper keeps it in one rack.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  annotations:
    scheduling.volcano.sh/group-min-member: "2"
    gangkeeper.dev/topology-required: rack
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      schedulerName: volcano
      restartPolicy: Never
      containers:
      - name: main
        image: registry.example.com/train:1
        resources:
          limits: {nvidia.com/gpu: "8"}
        volumeMounts: [{name: shm, mountPath: /dev/shm}]
      volumes: [{name: shm, emptyDir: {medium: Memory}}]
