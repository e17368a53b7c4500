# Volcano waits for three pods, and with two completions only two ever exist.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  annotations:
    scheduling.volcano.sh/group-min-member: "3"
spec:
  parallelism: 3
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
