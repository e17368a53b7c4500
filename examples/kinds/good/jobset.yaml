# Its one Job is a gang on Volcano, and gangkeeper writes the level on the pods.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: train
  annotations:
    gangkeeper.dev/topology-required: rack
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
