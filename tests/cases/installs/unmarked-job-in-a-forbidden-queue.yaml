# expect: deny
# effect: runs-otherwise
# why: A Job that names a gang scheduler or one of its queues is bound by a policy's limits.
# mentions: prod
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: default}
spec: {weight: 1}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: prod}
spec: {weight: 1}
---
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: teams}
spec:
  limits:
    queues: [default]
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 4
  completions: 4
  template:
    metadata:
      annotations: {scheduling.volcano.sh/queue-name: prod}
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
      schedulerName: volcano
