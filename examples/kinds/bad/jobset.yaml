# The second pod is created once the first is scheduled, and Volcano waits for both.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: train
  annotations:
    alpha.jobset.sigs.k8s.io/exclusive-topology: example.com/rack
spec:
  replicatedJobs:
  - name: workers
    template:
      metadata:
        annotations: {scheduling.volcano.sh/group-min-member: "2"}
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
