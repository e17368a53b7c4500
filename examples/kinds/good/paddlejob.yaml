# Two workers need 16 of the queue's 24 GPUs.
apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata:
  name: train
spec:
  runPolicy:
    schedulingPolicy: {queue: research}
  paddleReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          schedulerName: volcano
          containers:
          - name: paddle
            image: registry.example.com/train:1
            resources:
              limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
            volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
