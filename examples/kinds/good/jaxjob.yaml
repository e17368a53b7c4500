# Three workers need all 24 of the queue's GPUs, which fits.
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: train
spec:
  runPolicy:
    schedulingPolicy: {queue: research}
  jaxReplicaSpecs:
    Worker:
      replicas: 3
      template:
        spec:
          schedulerName: volcano
          containers:
          - name: jax
            image: registry.example.com/train:1
            resources:
              limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
            volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
