# The operator would leave the GPUs out of minResources, so gangkeeper writes the total.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: train
spec:
  runPolicy:
    schedulingPolicy: {queue: research, minAvailable: 3}
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          schedulerName: volcano
          containers:
          - name: pytorch
            image: registry.example.com/train:1
            resources:
              requests: {cpu: "16", memory: 128Gi}
              limits: {nvidia.com/gpu: "8"}
            volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
    Worker:
      replicas: 2
      template:
        spec:
          schedulerName: volcano
          containers:
          - name: pytorch
            image: registry.example.com/train:1
            resources:
              requests: {cpu: "16", memory: 128Gi}
              limits: {nvidia.com/gpu: "8"}
            volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
