# expect: deny
# effect: runs-otherwise
# why: An Indexed Job that runs all its pods at once on accelerators is how a gang is written with no operator.
# mentions: 128, 32
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: teams}
spec:
  limits:
    maxResources: {nvidia.com/gpu: 32}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 16
  completions: 16
  completionMode: Indexed
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: registry.example.com/train:1
        resources:
          limits: {nvidia.com/gpu: '8'}
        volumeMounts:
        - {name: shm, mountPath: /dev/shm}
      volumes:
      - name: shm
        emptyDir: {medium: Memory}
