# expect: warn
# effect: hangs
# why: mpirun asks for 4 ranks, and the hostfile of 2 workers with slotsPerWorker 1 has 2 slots.
# source: https://github.com/kubeflow/mpi-operator/issues/680
# mentions: slot
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata: {name: train, namespace: team-a}
spec:
  slotsPerWorker: 1
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
          - name: main
            image: registry.example.com/train:1
            command: [mpirun, -np, '4', python, train.py]
    Worker:
      replicas: 2
      template:
        spec:
          containers:
          - name: main
            image: registry.example.com/train:1
            resources:
              limits: {habana.ai/gaudi: '2'}
            volumeMounts:
            - {name: shm, mountPath: /dev/shm}
          volumes:
          - name: shm
            emptyDir: {medium: Memory}
