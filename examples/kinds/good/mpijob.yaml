# The launcher waits for the workers, so minAvailable counts only them.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: train
spec:
  launcherCreationPolicy: WaitForWorkersReady
  runPolicy:
    schedulingPolicy: {queue: research, minAvailable: 2}
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          schedulerName: volcano
          containers:
          - name: mpi
            image: registry.example.com/train:1
            resources:
              requests: {cpu: "2", memory: 4Gi}
    Worker:
      replicas: 2
      template:
        spec:
          schedulerName: volcano
          containers:
          - name: mpi
            image: registry.example.com/train:1
            resources:
              limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
            volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
