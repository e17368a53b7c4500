# The operator takes a missing replicas for 1, but KAI then makes no PodGroup.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: train
spec:
  tfReplicaSpecs:
    Chief:
      template:
        spec:
          schedulerName: kai-scheduler
          containers:
          - name: tensorflow
            image: registry.example.com/train:1
            resources:
              limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
            volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
    Worker:
      replicas: 2
      template:
        spec:
          schedulerName: kai-scheduler
          containers:
          - name: tensorflow
            image: registry.example.com/train:1
            resources:
              limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
            volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
