# The pods name a group that the Workload lacks, and no group can be added to one.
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
      workloadRef: {name: train, podGroup: worker}
      restartPolicy: Never
      containers:
      - name: main
        image: registry.example.com/train:1
        resources:
          limits: {nvidia.com/gpu: "8"}
        volumeMounts: [{name: shm, mountPath: /dev/shm}]
      volumes: [{name: shm, emptyDir: {medium: Memory}}]
