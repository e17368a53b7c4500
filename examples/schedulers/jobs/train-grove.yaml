# The same two pods as a PodCliqueSet, since Grove runs no TrainJobs.
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata:
  name: train
  namespace: team-a
  annotations:
    gangkeeper.dev/topology-required: rack
spec:
  replicas: 1
  template:
    cliques:
    - name: node
      spec:
        roleName: node
        replicas: 2
        podSpec:
          schedulerName: kai-scheduler
          containers:
          - name: node
            image: registry.example.com/train:1
            resources:
              limits: {nvidia.com/gpu: "8"}
            volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
