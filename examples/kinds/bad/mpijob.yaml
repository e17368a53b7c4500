# Worker has no replicas. MPI Operator leaves an event, and never creates a pod.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: train
spec:
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
          - name: mpi
            image: registry.example.com/train:1
            resources:
              requests: {cpu: "2", memory: 4Gi}
    Worker:
      template:
        spec:
          containers:
          - name: mpi
            image: registry.example.com/train:1
            resources:
              limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
            volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
