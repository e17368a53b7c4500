# A parameter server and two workers start together, in the queue research.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: train
spec:
  runPolicy:
    schedulingPolicy: {queue: research}
  tfReplicaSpecs:
    PS:
      replicas: 1
      template:
        spec:
          schedulerName: volcano
          containers:
          - name: tensorflow
            image: registry.example.com/train:1
            resources:
              requests: {cpu: "2", memory: 4Gi}
    Worker:
      replicas: 2
      template:
        spec:
          schedulerName: volcano
          containers:
          - name: tensorflow
            image: registry.example.com/train:1
            resources:
              requests: {cpu: "16", memory: 128Gi}
              limits: {nvidia.com/gpu: "8"}
            volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
