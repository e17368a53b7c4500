# The job was shrunk to 2 workers, and KAI would still wait for 4.
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: train
spec:
  runPolicy:
    schedulingPolicy: {minAvailable: 4}
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          schedulerName: kai-scheduler
          containers:
          - name: jax
            image: registry.example.com/train:1
            resources:
              limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
            volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
