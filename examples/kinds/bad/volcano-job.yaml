# By default Volcano waits for the launcher too, which is created once the workers run.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: train
spec:
  queue: research
  tasks:
  - name: worker
    replicas: 2
    template:
      spec:
        restartPolicy: Never
        containers:
        - name: main
          image: registry.example.com/train:1
          resources:
            limits: {nvidia.com/gpu: "8"}
          volumeMounts: [{name: shm, mountPath: /dev/shm}]
        volumes: [{name: shm, emptyDir: {medium: Memory}}]
  - name: launcher
    replicas: 1
    dependsOn: {name: [worker]}
    template:
      spec:
        restartPolicy: Never
        containers:
        - {name: main, image: registry.example.com/train:1}
