# Kueue reads its queue from a label, so this job would start outside its quota.
apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata:
  name: train
  annotations:
    kueue.x-k8s.io/queue-name: research
spec:
  paddleReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
          - name: paddle
            image: registry.example.com/train:1
            resources:
              limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
            volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
