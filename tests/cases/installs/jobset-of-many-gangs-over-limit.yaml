# expect: deny
# effect: runs-otherwise
# why: A JobSet's Jobs run together as one job, whether or not its scheduler makes a gang of each.
# mentions: 80, 8
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: default}
spec: {weight: 1}
---
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: teams}
spec:
  limits: {maxPods: 8}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: train}
spec:
  replicatedJobs:
  - name: workers
    replicas: 20
    template:
      metadata:
        annotations: {scheduling.volcano.sh/group-min-member: '4'}
      spec:
        parallelism: 4
        completions: 4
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
            schedulerName: volcano
