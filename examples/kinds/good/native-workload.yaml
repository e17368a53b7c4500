# A gang of Kubernetes 1.35, and the Job whose pods join it.
apiVersion: scheduling.k8s.io/v1alpha1
kind: Workload
metadata:
  name: train
spec:
  podGroups:
  - name: workers
    policy:
      gang: {minCount: 2}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      workloadRef: {name: train, podGroup: workers}
      restartPolicy: Never
      containers:
      - name: main
        image: registry.example.com/train:1
        resources:
          limits: {nvidia.com/gpu: "8"}
        volumeMounts: [{name: shm, mountPath: /dev/shm}]
      volumes: [{name: shm, emptyDir: {medium: Memory}}]
